#include "widgets/launch/report_view.h"

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include "trainer/base/strings.h"
#include "widgets/launch/usage_bar.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

constexpr int legendColumns = 2;

QString bytes(int64_t count) {
    return toQt(formatBytes(count));
}

/// "1.41 B", "1.66 M" or "96,000"
QString briefCount(int64_t count) {
    if (count < 1'000'000) return toQt(withCommas(count));
    const bool billions = count >= 999'500'000;
    return QString("%1 %2")
        .arg(static_cast<double>(count) / (billions ? 1e9 : 1e6), 0, 'g', 3)
        .arg(billions ? "B" : "M");
}

QLabel* selectable(const QString& text, const char* role, const char* name) {
    QLabel* label = theme::paragraph(text, role);
    label->setObjectName(name);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QLayout* makeFigures(const Estimate& estimate) {
    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    const auto add = [&](const char* name, const QString& title, const QString& figure, const QString& tip) {
        auto* tile = new QFrame;
        tile->setProperty("role", "tile");
        tile->setToolTip(tip);
        QLabel* value = theme::label(figure, "figure");
        value->setObjectName(name);
        value->setAccessibleName(title + ": " + figure);
        auto* column = new QVBoxLayout(tile);
        column->setContentsMargins(10, 7, 10, 8);
        column->setSpacing(1);
        column->addWidget(theme::label(title, "help"));
        column->addWidget(value);
        row->addWidget(tile, 1);
    };
    add("globalBatch", ReportView::tr("Global batch"), toQt(withCommas(estimate.globalBatch)),
        ReportView::tr("Clips in one update, over all devices"));
    add("steps", ReportView::tr("Steps"), toQt(withCommas(estimate.steps)),
        ReportView::tr("Optimizer updates"));
    add("parameters", ReportView::tr("Trainable"), briefCount(estimate.trainableParameters),
        ReportView::tr("%1 parameters train, and %2 are frozen")
            .arg(toQt(withCommas(estimate.trainableParameters)),
                 toQt(withCommas(estimate.frozenParameters))));
    add("duration", ReportView::tr("Duration"),
        estimate.seconds ? toQt(formatDuration(*estimate.seconds)) : ReportView::tr("unknown"),
        ReportView::tr("An estimate, for devices that nothing else is using"));
    return row;
}

QLayout* makeGauge(const char* name, const QString& title, const std::vector<Estimate::Part>& parts,
                   int64_t room) {
    int64_t total = 0;
    for (const auto& part : parts) total += part.bytes;
    const QString amount =
        room > 0 ? ReportView::tr("%1 of %2 free").arg(bytes(total), bytes(room)) : bytes(total);
    QLabel* figure = theme::label(amount, room > 0 && total > room ? "error" : "muted");
    figure->setObjectName(name);
    auto* bar = new UsageBar;
    bar->setAccessibleName(title + ": " + amount);
    bar->display(parts, room);

    auto* grid = new QGridLayout;
    grid->setSpacing(2);
    grid->addWidget(theme::label(title, "heading"), 0, 0);
    grid->addWidget(figure, 0, 1, Qt::AlignRight);
    grid->addWidget(bar, 1, 0, 1, 2);
    return grid;
}

QLayout* makeLegend(const std::vector<Estimate::Part>& parts) {
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(24);
    grid->setVerticalSpacing(2);
    for (int index = 0; const auto& part : parts) {
        QLabel* dot = theme::label("●");
        theme::follow(dot,
                      [dot, index] { dot->setStyleSheet("color: " + theme::seriesInk(index)().name()); });
        const QString name = toQt(part.name);
        auto* item = new QHBoxLayout;
        item->setSpacing(6);
        item->addWidget(dot);
        item->addWidget(theme::label(name.left(1).toUpper() + name.mid(1), "muted"), 1);
        item->addWidget(theme::label(bytes(part.bytes)));
        grid->addLayout(item, index / legendColumns, index % legendColumns);
        grid->setColumnStretch(index++ % legendColumns, 1);
    }
    return grid;
}

void addEstimate(QBoxLayout* layout, const Estimate& estimate) {
    layout->addLayout(makeFigures(estimate));
    const QString during =
        estimate.peakDuring.empty() ? "" : ReportView::tr(", in %1").arg(toQt(estimate.peakDuring));
    auto* memory = new QVBoxLayout;
    memory->setSpacing(2);
    memory->addLayout(makeGauge("peakMemory", ReportView::tr("Peak memory per device") + during,
                                estimate.memory, estimate.availableBytes));
    memory->addLayout(makeLegend(estimate.memory));
    layout->addLayout(memory);
    layout->addLayout(makeGauge("checkpointDisk", ReportView::tr("Disk for checkpoints"),
                                {{"", estimate.checkpointBytes}}, estimate.runDiskFreeBytes));
    layout->addLayout(makeGauge("cacheDisk", ReportView::tr("Disk for the cache"),
                                {{"", estimate.cacheBytes}}, estimate.cacheDiskFreeBytes));
}

/// The first line says what does not fit.
QLayout* makeAdvice(const std::vector<std::string>& lines) {
    auto* column = new QVBoxLayout;
    column->setSpacing(6);
    for (const std::string& line : lines)
        column->addWidget(selectable(toQt(line), column->count() == 0 ? "banner" : "", "advice"));
    return column;
}

QLayout* makeFacts(const CheckReport& report) {
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(14);
    grid->setVerticalSpacing(4);
    grid->setColumnStretch(1, 1);
    for (int row = 0; const auto& [name, value] : report.facts) {
        if (report.estimate && (name == "Memory" || name == "Of that")) continue;  // the bar and its legend
        grid->addWidget(theme::label(toQt(name), "muted"), row, 0, Qt::AlignTop);
        grid->addWidget(selectable(toQt(value), "", "fact"), row++, 1);
    }
    return grid;
}

}  // namespace

ReportView::ReportView(const CheckReport& report, QWidget* parent) : QWidget(parent) {
    setProperty("role", "sheet");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 4, 0);
    layout->setSpacing(12);
    for (const Problem& problem : report.problems) layout->addWidget(makeProblem(problem));
    if (!report.advice.empty()) layout->addLayout(makeAdvice(report.advice));
    for (const std::string& line : report.warnings)
        layout->addWidget(selectable(toQt(line), "caution", "warning"));
    if (report.estimate) addEstimate(layout, *report.estimate);
    layout->addLayout(makeFacts(report));
    layout->addStretch();
}

QWidget* ReportView::makeProblem(const Problem& problem) {
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins(0, 0, 0, 0);
    const std::string text = problem.key.empty() ? problem.message : problem.key + ": " + problem.message;
    layout->addWidget(selectable(toQt(text), "banner", "problem"), 1);
    QPushButton* fix = theme::button("fixProblem", tr("Fix…"));
    fix->setToolTip(tr("Go to it on the Configure page"));
    connect(fix, &QPushButton::clicked, this, [this, problem] { Q_EMIT problemChosen(problem); });
    layout->addWidget(fix, 0, Qt::AlignTop);
    return row;
}

}  // namespace reelsmith
