#include "app/pages/watch/watch_page.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "app/core/preferences.h"
#include "app/pages/watch/preview_panel.h"
#include "app/shared/run_plots.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/qt_text.h"
#include "widgets/run/log_view.h"
#include "widgets/run/run_summary.h"

namespace reelsmith {

WatchPage::WatchPage(const RunMonitor* monitor, const Launcher* launcher, Navigator* navigator,
                     QWidget* parent)
    : QStackedWidget(parent),
      launcher_(launcher),
      navigator_(navigator),
      monitor_(monitor),
      summary_(new RunSummary),
      plots_(new RunPlots("watchPlots", navigator)) {
    addWidget(makeEmptyState());
    addWidget(makeRunView());

    connect(launcher, &Launcher::changed, this, &WatchPage::displayStatus);
    connect(monitor_, &RunMonitor::statusChanged, this, &WatchPage::displayStatus);
    connect(monitor_, &RunMonitor::runChanged, plots_->link(), &PlotLink::showAll);
    connect(monitor_, &RunMonitor::metricsChanged, this, &WatchPage::displayPlots);
    connect(monitor_, &RunMonitor::previewsChanged, this, &WatchPage::displayMarks);
    connect(monitor_, &RunMonitor::checkpointsChanged, this, &WatchPage::displayMarks);
    connect(summary_, &RunSummary::continueRequested, launcher, &Launcher::continueRun);
    connect(plots_, &PlotBoard::markClicked, this, [navigator](StepMarks::Mark mark) {
        navigator->show(mark.kind == StepMarks::Kind::Preview ? Page::Review : Page::Ship, mark.step);
    });
    displayStatus();
    displayPlots();
    displayMarks();
}

QWidget* WatchPage::makeEmptyState() {
    auto* empty = new EmptyState(theme::Glyph::Chart, tr("No run to watch yet"),
                                 tr("Open a config and press Start, or open the folder of any run, "
                                    "also one that a cluster is writing."));
    connect(empty->addButton("watchOpenRun", tr("Open a run…")), &QPushButton::clicked, navigator_,
            &Navigator::openRunRequested);
    return empty;
}

QWidget* WatchPage::makeRunView() {
    auto* previews = new PreviewPanel(monitor_, navigator_);
    if (!monitor_->previewSteps().empty()) playing_ = monitor_->previewSteps().back();
    connect(previews, &PreviewPanel::currentStepChanged, this, [this](int64_t step) {
        playing_ = step;
        displayMarks();
    });
    auto* log = new LogView(&monitor_->log());
    connect(monitor_, &RunMonitor::logChanged, log, &LogView::refresh);

    auto* view = new QWidget;
    auto* layout = new QVBoxLayout(view);
    layout->setContentsMargins(theme::gap, theme::gap, theme::gap, theme::gap);
    layout->setSpacing(theme::gap);
    layout->addWidget(summary_);
    QSplitter* side = preferences::splitter("watchSide", Qt::Vertical, {previews, log}, {74, 26});
    layout->addWidget(preferences::splitter("watch", Qt::Horizontal, {plots_, side}, {57, 43}), 1);
    return view;
}

void WatchPage::displayStatus() {
    const RunStatus& status = monitor_->status();
    setCurrentIndex(monitor_->folder() != nullptr || launcher_->isChecking() ? 1 : 0);
    if (launcher_->isChecking()) {
        summary_->displayIdle(tr("Checking"), launcher_->activity().isEmpty()
                                                  ? tr("Checking the model and the clips…")
                                                  : launcher_->activity());
    } else if (monitor_->isLoaded()) {
        summary_->display(status);
    } else {
        summary_->displayIdle(tr("Opening"), tr("Reading the run…"));
    }
    summary_->setContinueVisible(status.state == RunState::Failed && launcher_->canContinue());
    const int64_t damaged = monitor_->damagedLines();
    summary_->setWarning(
        damaged == 0 ? QString()
        : damaged == 1
            ? tr("A line of metrics.jsonl is damaged or half written, and is left out.")
            : tr("%L1 lines of metrics.jsonl are damaged or half written, and are left out.").arg(damaged));
    if (plannedSteps_ != status.totalSteps) displayPlots();
}

void WatchPage::displayPlots() {
    plannedSteps_ = monitor_->status().totalSteps;
    QList<RunPlots::Source> sources;
    if (const RunFolder* folder = monitor_->folder())
        sources.append({monitor_, pathToQt(folder->root().filename())});
    plots_->display(sources);
}

void WatchPage::displayMarks() {
    plots_->setMarks({monitor_->previewSteps(), monitor_->checkpointSteps(), playing_});
}

}  // namespace reelsmith
