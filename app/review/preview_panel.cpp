#include "app/review/preview_panel.h"

#include "app/review/preview_loader.h"

namespace reelsmith {

PreviewPanel::PreviewPanel(Session* session, QWidget* parent) : PreviewPlayer(parent) {
    const RunMonitor* monitor = session->monitor();
    auto* loader = new PreviewLoader(this);
    connect(monitor, &RunMonitor::previewsChanged, this, &PreviewPlayer::setSteps);
    connect(loader, &PreviewLoader::loaded, this, &PreviewPlayer::play);
    connect(this, &PreviewPlayer::stepChosen, loader, [=](int64_t step) {
        if (step < 0) return loader->cancel();
        loader->load(step, monitor->folder()->sample(step));
    });
    setPlaceholder(tr("Previews play here, from before the first step to after the last."));
    setSteps(monitor->previewSteps());
}

}  // namespace reelsmith
