#include "app/watch/watch_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSlider>
#include <QSplitter>

#include <cmath>

#include "app/review/preview_panel.h"
#include "widgets/log_view.h"
#include "widgets/plot/metric_plot.h"
#include "widgets/run_summary.h"
#include "widgets/theme.h"
#include "widgets/video/preview_player.h"

namespace reelsmith {
namespace {

constexpr int gap = 10;

QSplitter* makeSplitter(Qt::Orientation orientation, QWidget* first, QWidget* second,
                        const QList<int>& sizes) {
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(gap);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setSizes(sizes);
    return splitter;
}

}  // namespace

WatchPage::WatchPage(Session* session, QWidget* parent)
    : QWidget(parent),
      monitor_(session->monitor()),
      summary_(new RunSummary),
      player_(new PreviewPanel(session)) {
    auto* log = new LogView;
    connect(monitor_, &RunMonitor::rewound, log, &LogView::clear);
    connect(monitor_, &RunMonitor::logArrived, log, &LogView::append);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(gap - 4, gap, gap, gap);
    layout->setSpacing(gap);
    layout->addWidget(summary_);
    layout->addWidget(
        makeSplitter(Qt::Vertical, makeSplitter(Qt::Horizontal, makePlots(), player_, {4700, 5300}), log,
                     {8200, 1800}),
        1);
    connect(monitor_, &RunMonitor::statusChanged, this, [this] { display({}, 0); });
}

QWidget* WatchPage::makePlots() {
    auto* loss = new MetricPlot("loss", tr("Loss"), theme::accent());
    auto* rate = new MetricPlot("lr", tr("Learning rate"), theme::blue());
    auto* norm = new MetricPlot("grad_norm", tr("Gradient norm"), theme::green());
    loss->addCompanion("val_loss", tr("validation"), theme::text());
    plots_ = {loss, rate, norm};

    auto* column = new QWidget;
    auto* layout = new QVBoxLayout(column);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(gap);
    for (MetricPlot* plot : std::as_const(plots_)) {
        layout->addWidget(plot, plot == loss ? 3 : 2);
        connect(monitor_, &RunMonitor::rewound, plot, &MetricPlot::clear);
        connect(monitor_, &RunMonitor::metricsArrived, plot, &MetricPlot::append);
        connect(player_, &PreviewPlayer::stepChosen, plot, &MetricPlot::markStep);
    }

    // The slider is the logarithm of how many steps are averaged, from 1 to 1,000. The rate has no noise,
    // and smoothing would only misplace it.
    auto* smoothing = new QSlider(Qt::Horizontal);
    smoothing->setObjectName("smoothing");
    smoothing->setAccessibleName(tr("Smoothing"));
    smoothing->setRange(0, 30);
    smoothing->setFixedWidth(100);
    connect(smoothing, &QSlider::valueChanged, this, [=](int value) {
        const double steps = std::pow(10, value / 10.0);
        smoothing->setToolTip(
            tr("Loss and gradient norm are averaged over about %1 steps").arg(qRound(steps)));
        for (MetricPlot* plot : {loss, norm}) plot->setSmoothing(1 - 1 / steps);
    });
    smoothing->setValue(12);
    loss->addControl(theme::label(tr("Smoothing"), "help"));
    loss->addControl(smoothing);
    return column;
}

void WatchPage::display(const std::optional<QString>& checking, int64_t planned) {
    const bool hasRun = monitor_->folder() != nullptr;
    if (checking) {
        summary_->displayIdle(tr("Checking"),
                              checking->isEmpty() ? tr("Checking the model and the clips…") : *checking);
    } else if (hasRun) {
        summary_->display(monitor_->status());
    } else {
        summary_->displayIdle(tr("Not started"), tr("Look over the settings, then press Start."));
    }
    for (MetricPlot* plot : std::as_const(plots_))
        plot->setTotalSteps(hasRun ? monitor_->status().totalSteps : planned);
}

}  // namespace reelsmith
