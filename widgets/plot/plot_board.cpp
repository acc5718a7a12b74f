#include "widgets/plot/plot_board.h"

#include <QGridLayout>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QSlider>

#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr QSize minPlotSize{300, 122};

QWidget* makeMarkKey() {
    auto* key = new QWidget;
    auto* layout = new QHBoxLayout(key);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(4);
    for (const auto kind : {StepMarks::Kind::Checkpoint, StepMarks::Kind::Preview}) {
        auto* sign = new QLabel;
        theme::onChanged(sign, [=] {
            QPixmap pixmap(QSize(12, 12) * sign->devicePixelRatioF());
            pixmap.setDevicePixelRatio(sign->devicePixelRatioF());
            pixmap.fill(Qt::transparent);
            QPainter painter(&pixmap);
            StepMarks::paintOne(painter, kind, {6, 6});
            painter.end();
            sign->setPixmap(pixmap);
        });
        layout->addWidget(sign);
        layout->addWidget(theme::label(
            kind == StepMarks::Kind::Preview ? QObject::tr("previews") : QObject::tr("checkpoint"), "help"));
        layout->addSpacing(6);
    }
    return key;
}

}  // namespace

PlotBoard::PlotBoard(QWidget* parent)
    : QWidget(parent),
      link_(new PlotLink(this)),
      smoothing_(new QSlider(Qt::Horizontal)),
      markKey_(makeMarkKey()),
      scroll_(new QScrollArea),
      grid_(new QGridLayout) {
    grid_->setContentsMargins(0, 0, 0, 0);
    grid_->setSpacing(theme::gap);
    scroll_->setWidget(new QWidget);
    scroll_->widget()->setLayout(grid_);
    scroll_->setWidgetResizable(true);
    scroll_->setFrameShape(QFrame::NoFrame);
    scroll_->setFocusPolicy(Qt::NoFocus);
    scroll_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(6);
    layout->addLayout(makeControls());
    layout->addWidget(scroll_, 1);
    markKey_->hide();
    setRuns({});
}

QBoxLayout* PlotBoard::makeControls() {
    // The slider is the logarithm of how many steps are averaged, from 1 to 10,000.
    smoothing_->setObjectName("smoothing");
    smoothing_->setAccessibleName(tr("Smoothing"));
    smoothing_->setRange(0, 40);
    smoothing_->setFixedWidth(100);
    QLabel* span = theme::label({}, "help");
    span->setFixedWidth(74);
    connect(smoothing_, &QSlider::valueChanged, this, [this, span](int value) {
        link_->setSmoothing(qRound(std::pow(10, value / 10.0)));
        span->setText(link_->smoothing() == 1 ? tr("off") : tr("%L1 steps").arg(link_->smoothing()));
        Q_EMIT stateChanged();
    });
    smoothing_->setValue(13);

    QLabel* hint = theme::label(tr("Drag to zoom"), "help");
    hint->setToolTip(
        tr("Ctrl and the wheel zoom too. The right button moves the view, and a double click shows all."));
    QPushButton* showAll = theme::button("showAllSteps", tr("Show all"), "chip");
    showAll->hide();
    connect(showAll, &QPushButton::clicked, link_, &PlotLink::showAll);
    connect(link_, &PlotLink::viewChanged, this, [=, this] {
        hint->setVisible(!link_->isZoomed());
        showAll->setVisible(link_->isZoomed());
    });

    QPushButton* save = theme::button("exportPlots", tr("Export…"), "chip");
    save->setMenu(new QMenu(save));
    save->menu()->addAction(tr("Plots as PNG…"), this, &PlotBoard::pngRequested)->setObjectName("exportPng");
    save->menu()
        ->addAction(tr("Metrics as CSV…"), this, &PlotBoard::csvRequested)
        ->setObjectName("exportCsv");
    export_ = save;

    auto* row = new QHBoxLayout;
    row->setContentsMargins(4, 0, 0, 0);
    row->setSpacing(8);
    for (QWidget* part : QList<QWidget*>{theme::label(tr("Smoothing"), "help"), smoothing_, span})
        row->addWidget(part);
    row->addStretch();
    for (QWidget* part : QList<QWidget*>{markKey_, hint, showAll, save}) row->addWidget(part);
    return row;
}

MetricPlot* PlotBoard::makePlot(const PlotSpec& spec) {
    auto* plot = new MetricPlot(spec, link_);
    plot->setLogarithmic(logarithmic_.contains(plot->objectName()));
    connect(plot, &MetricPlot::markClicked, this, &PlotBoard::markClicked);
    connect(plot, &MetricPlot::logarithmicToggled, this, [this, plot](bool logarithmic) {
        logarithmic_.removeAll(plot->objectName());
        if (logarithmic) logarithmic_ << plot->objectName();
        Q_EMIT stateChanged();
    });
    return plot;
}

void PlotBoard::setRuns(const QList<PlottedRun>& runs) {
    runs_ = runs;
    const QList<MetricPlot*> before = std::exchange(plots_, {});
    const QList<PlotSpec> specs = plotsFor(runs);
    mainPlots_ = static_cast<int>(std::ranges::count(specs, true, &PlotSpec::isMain));
    for (const PlotSpec& spec : specs) {
        const auto kept = std::ranges::find(before, toQt(spec.name), &QObject::objectName);
        plots_ << (kept != before.end() ? *kept : makePlot(spec));
        plots_.back()->setTitle(spec.title);
        plots_.back()->setTraces(spec.traces);
    }
    for (MetricPlot* plot : before) {
        if (!plots_.contains(plot)) delete plot;
    }
    if (plots_ != before) {
        updateLayout();
        updateMarks();
    }

    int64_t reached = 0;
    int64_t planned = 0;
    for (const PlottedRun& run : runs) {
        if (!run.table->steps().empty()) reached = std::max(reached, run.table->steps().back());
        planned = std::max(planned, run.plannedSteps);
    }
    link_->setProgress(reached, planned);
    export_->setEnabled(reached > 0);
}

void PlotBoard::setMarks(const StepMarks& marks) {
    markKey_->show();
    marks_ = marks;
    updateMarks();
}

void PlotBoard::updateMarks() {
    for (int index = 0; MetricPlot* plot : std::as_const(plots_))
        plot->setMarks(index++ < mainPlots_ ? marks_ : std::nullopt);
}

// The losses have a row of their own. The next four plots fill the rest of the view, and any others go below.
void PlotBoard::updateLayout() {
    const int columns = width() >= 4 * minPlotSize.width()        ? 4
                        : width() >= 2 * minPlotSize.width() - 80 ? 2
                                                                  : 1;
    const int available = scroll_->height() - theme::gap * (4 / columns);
    const int low = std::max(minPlotSize.height(), available * 10 / (16 + 40 / columns));
    const int span = std::max(1, columns / mainPlots_);
    for (int index = 0, cell = 0; MetricPlot* plot : std::as_const(plots_)) {
        grid_->removeWidget(plot);
        const bool isMain = index++ < mainPlots_;
        plot->setFixedHeight(isMain ? std::max(low * 5 / 4, available - low * (4 / columns)) : low);
        grid_->addWidget(plot, cell / columns, cell % columns, 1, isMain ? span : 1);
        cell += isMain ? span : 1;
    }
    for (int column = 0; column < 4; ++column) grid_->setColumnStretch(column, column < columns ? 1 : 0);
}

void PlotBoard::resizeEvent(QResizeEvent* /*event*/) {
    updateLayout();
}

QImage PlotBoard::toImage() {
    link_->setCursor(std::nullopt);
    QWidget* sheet = scroll_->widget();
    const int lineHeight = fontMetrics().height() + 4;
    const auto top = static_cast<int>(theme::gap + runs_.size() * lineHeight);
    QImage image((sheet->size() + QSize(2 * theme::gap, top + theme::gap)) * 2, QImage::Format_RGB32);
    image.setDevicePixelRatio(2);
    image.fill(theme::window());
    QPainter painter(&image);
    painter.setFont(font());
    for (int y = lineHeight; const PlottedRun& run : std::as_const(runs_)) {
        painter.setPen(run.color.value_or(theme::text)());
        painter.drawText(theme::gap + 4, std::exchange(y, y + lineHeight), run.name);
    }
    sheet->render(&painter, {theme::gap, top});
    return image;
}

QVariantMap PlotBoard::saveState() const {
    return {{"smoothing", smoothing_->value()}, {"logarithmic", logarithmic_}};
}

void PlotBoard::restoreState(const QVariantMap& state) {
    logarithmic_ = state.value("logarithmic").toStringList();
    for (MetricPlot* plot : std::as_const(plots_))
        plot->setLogarithmic(logarithmic_.contains(plot->objectName()));
    smoothing_->setValue(state.value("smoothing", smoothing_->value()).toInt());
}

}  // namespace reelsmith
