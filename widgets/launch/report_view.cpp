#include "widgets/launch/report_view.h"

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>
#include <QRegularExpression>

#include <algorithm>
#include <array>

#include "trainer/base/text/strings.h"
#include "widgets/common/problem_text.h"
#include "widgets/common/qt_text.h"
#include "widgets/launch/usage_bar.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr int legendColumns = 2;

QString bytes(int64_t count) {
    return toQt(formatBytes(count));
}

/// "1.41 B", "1.66 M" or "96,000"
QString briefCount(int64_t count) {
    if (count < 1'000'000) return toQt(formatCount(count));
    const bool billions = count >= 999'500'000;
    return QString("%1 %2")
        .arg(static_cast<double>(count) / (billions ? 1e9 : 1e6), 0, 'g', 3)
        .arg(billions ? "B" : "M");
}

/// The engine's warnings are written to follow "warning: ". A setting's key keeps its case.
QString asSentence(const std::string& warning) {
    const QString text = toQt(warning);
    return text.section(' ', 0, 0).contains(QRegularExpression("^(a|an|the|there|it)$"))
               ? text.left(1).toUpper() + text.mid(1)
               : text;
}

QLabel* selectable(const QString& text, const char* role, const char* name) {
    QLabel* label = theme::wrappedLabel(text, role);
    label->setObjectName(name);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

QString fact(const CheckReport& report, std::string_view name) {
    const auto found = std::ranges::find(report.facts, name, &std::pair<std::string, std::string>::first);
    return found == report.facts.end() ? QString() : toQt(found->second);
}

/// Whether the tiles and the gauges say it already.
bool isDrawn(std::string_view name) {
    constexpr std::array drawn{"Memory", "Of that", "Duration", "Parameters", "Checkpoints", "Cache size"};
    return std::ranges::count(drawn, name) > 0;
}

QLayout* makeFigures(const Estimate& estimate, const QString& duration) {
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
    add("globalBatch", ReportView::tr("Global batch"), toQt(formatCount(estimate.globalBatch)),
        ReportView::tr("Clips in one update, over all devices"));
    add("steps", ReportView::tr("Steps"), toQt(formatCount(estimate.steps)),
        ReportView::tr("Optimizer updates"));
    add("parameters", ReportView::tr("Trainable"), briefCount(estimate.trainableParameters),
        ReportView::tr("%1 parameters train, and %2 are frozen")
            .arg(toQt(formatCount(estimate.trainableParameters)),
                 toQt(formatCount(estimate.frozenParameters))));
    add("duration", ReportView::tr("Duration"),
        estimate.seconds ? toQt(formatDuration(*estimate.seconds)) : ReportView::tr("unknown"),
        theme::plainToolTip(duration));
    return row;
}

/// "3 GB of 20 GB free". `available` is 0 if unknown.
QString describeUsage(int64_t total, int64_t available, bool isTotal = false) {
    if (available <= 0) return bytes(total);
    return (isTotal ? ReportView::tr("%1 of %2 in all") : ReportView::tr("%1 of %2 free"))
        .arg(bytes(total), bytes(available));
}

int64_t sumOf(const std::vector<Estimate::Part>& parts) {
    int64_t total = 0;
    for (const auto& part : parts) total += part.bytes;
    return total;
}

QLayout* makeGauge(const char* name, const QString& title, const QString& amount,
                   const std::vector<Estimate::Part>& parts, int64_t available, const QString& detail) {
    QLabel* figure = theme::label(amount, available > 0 && sumOf(parts) > available ? "error" : "muted");
    figure->setObjectName(name);
    figure->setToolTip(theme::plainToolTip(detail));
    auto* bar = new UsageBar;
    bar->setAccessibleName(title + ": " + amount);
    bar->display(parts, available);
    if (available <= 0 && parts.size() == 1) bar->hide();  // it would look full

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
        theme::onChanged(
            dot, [dot, index] { dot->setStyleSheet("color: " + theme::seriesColor(index)().name()); });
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

void addEstimate(QBoxLayout* layout, const CheckReport& report, const Estimate& estimate,
                 bool hasWholeDevice) {
    layout->addLayout(makeFigures(estimate, fact(report, "Duration")));
    const QString during =
        estimate.peakDuring.empty() ? "" : ReportView::tr(", in %1").arg(toQt(estimate.peakDuring));
    // A peak early in the backward pass has a few bytes of gradients, which would only confuse.
    const int64_t peak = sumOf(estimate.memory);
    std::vector<Estimate::Part> parts = estimate.memory;
    std::erase_if(parts, [&](const Estimate::Part& part) { return part.bytes < peak / 1000; });
    auto* memory = new QVBoxLayout;
    memory->setSpacing(2);
    memory->addLayout(makeGauge("peakMemory", ReportView::tr("Peak memory per device") + during,
                                describeUsage(peak, estimate.availableBytes, hasWholeDevice), parts,
                                estimate.availableBytes, fact(report, "Memory")));
    memory->addLayout(makeLegend(parts));
    layout->addLayout(memory);
    layout->addLayout(makeGauge("checkpointDisk", ReportView::tr("Disk for checkpoints"),
                                describeUsage(estimate.checkpointBytes, estimate.runDiskFreeBytes),
                                {{"", estimate.checkpointBytes}}, estimate.runDiskFreeBytes,
                                fact(report, "Checkpoints")));
    if (estimate.cacheBytes == 0) return;
    layout->addLayout(makeGauge(
        "cacheDisk", ReportView::tr("Disk for the cache"),
        ReportView::tr("up to %1").arg(describeUsage(estimate.cacheBytes, estimate.cacheDiskFreeBytes)),
        {{"", estimate.cacheBytes}}, estimate.cacheDiskFreeBytes,
        ReportView::tr("What is cached already is not taken off")));
}

QLayout* makeFacts(const CheckReport& report) {
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(14);
    grid->setVerticalSpacing(4);
    grid->setColumnStretch(1, 1);
    for (int row = 0; const auto& [name, value] : report.facts) {
        if (report.estimate && isDrawn(name)) continue;
        grid->addWidget(theme::label(toQt(name), "muted"), row, 0, Qt::AlignTop);
        grid->addWidget(selectable(toQt(value), "", "fact"), row++, 1);
    }
    return grid;
}

}  // namespace

ReportView::ReportView(const CheckReport& report, Subject subject, QWidget* parent) : QWidget(parent) {
    setProperty("role", "sheet");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 4, 0);
    layout->setSpacing(12);
    for (const Problem& problem : report.problems) layout->addWidget(makeProblem(problem));
    if (!report.advice.empty()) layout->addLayout(makeAdvice(report));
    for (const std::string& line : report.warnings)
        layout->addWidget(selectable(asSentence(line), "caution", "warning"));
    if (report.estimate)
        addEstimate(layout, report, *report.estimate,
                    subject == Subject::OtherGpus || !report.estimate->inUseBy.empty());
    layout->addLayout(makeFacts(report));
    layout->addStretch();
}

// The first line says what does not fit.
QLayout* ReportView::makeAdvice(const CheckReport& report) {
    auto* column = new QVBoxLayout;
    column->setSpacing(6);
    for (const std::string& line : report.advice)
        column->addWidget(selectable(toQt(line), column->count() == 0 ? "banner" : "", "advice"));
    if (report.proposal.empty()) return column;

    QStringList settings;
    for (const auto& [key, value] : report.proposal) settings << toQt(key) + ": " + toQt(value);
    QPushButton* apply = theme::button("applyProposal", tr("Apply the settings that fit"));
    apply->setToolTip(theme::plainToolTip(settings.join('\n')));
    connect(apply, &QPushButton::clicked, this, &ReportView::proposalAccepted);
    column->addWidget(apply, 0, Qt::AlignLeft);
    return column;
}

QWidget* ReportView::makeProblem(const Problem& problem) {
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(selectable(keyAndMessage(problem), "banner", "problem"), 1);
    QPushButton* fix = theme::button("fixProblem", tr("Fix…"));
    fix->setToolTip(tr("Go to it on the Configure page"));
    connect(fix, &QPushButton::clicked, this, [this, problem] { Q_EMIT problemActivated(problem); });
    layout->addWidget(fix, 0, Qt::AlignTop);
    return row;
}

}  // namespace reelsmith
