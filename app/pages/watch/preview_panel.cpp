#include "app/pages/watch/preview_panel.h"

#include "app/shared/video_folder_view.h"

namespace reelsmith {

PreviewPanel::PreviewPanel(const RunMonitor* monitor, Navigator* navigator, QWidget* parent)
    : PreviewPlayer(new VideoFolderView, parent) {
    auto* view = qobject_cast<VideoFolderView*>(grid());
    connect(monitor, &RunMonitor::previewsChanged, this, &PreviewPlayer::setSteps);
    connect(view, &VideoFolderView::loaded, this, [this] { setShownStep(currentStep()); });
    connect(this, &PreviewPlayer::currentStepChanged, view, [=](int64_t step) {
        const RunFolder* run = monitor->folder();
        view->play(step < 0 || run == nullptr ? fs::path() : run->sample(step));
    });
    connect(this, &PreviewPlayer::reviewRequested, navigator,
            [=](int64_t step) { navigator->show(Page::Review, step); });
    setPlaceholder(tr("Previews play here, from before the first step to after the last."));
    setSteps(monitor->previewSteps());
}

}  // namespace reelsmith
