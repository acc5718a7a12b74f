#include "widgets/plot/plot_specs.h"

#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

using Style = Trace::Style;

struct KnownMetric {
    std::string_view metric;
    std::string_view plot;
    const char* label;  ///< the plot's title for its main metric, or else this trace's name
    Style style;
    theme::Color color;
    bool fromZero = false;
};

constexpr std::array<KnownMetric, 21> knownMetrics{{
    {"loss", "loss", "Loss", Style::Noisy, theme::accent},
    {"loss_high_noise", "loss_high_noise", "Loss · high noise", Style::Noisy, theme::accent},
    {"loss_low_noise", "loss_low_noise", "Loss · low noise", Style::Noisy, theme::accent},
    {"lr", "lr", "Learning rate", Style::Exact, theme::blue, true},
    {"grad_norm", "grad_norm", "Gradient norm", Style::Noisy, theme::green},
    {"samples_per_second", "samples_per_second", "Clips a second", Style::Noisy, theme::violet, true},
    {"memory_mb", "memory_mb", "Memory, MB", Style::Exact, theme::muted, true},
    {"step_seconds", "step_seconds", "Seconds a step", Style::Noisy, theme::violet, true},
    {"weight_decay", "weight_decay", "Weight decay", Style::Exact, theme::blue, true},
    {"loss_scale", "loss_scale", "Loss scale", Style::Exact, theme::muted, true},
    {"skipped", "skipped", "Skipped updates", Style::Exact, theme::danger, true},
    {"mfu", "mfu", "Model FLOP utilisation", Style::Noisy, theme::violet, true},
    {"dmd_gradient", "dmd_gradient", "Distribution-matching gradient", Style::Noisy, theme::violet},
    {"zero_loss", "loss", "zeros", Style::Noisy, theme::muted},
    {"samples_per_device_second", "samples_per_second", "each device", Style::Noisy, theme::blue},
    {"val_zero_loss", "loss", "zeros, validation", Style::Dots, theme::muted},
    {"val_loss", "loss", "validation", Style::Dots, theme::text},
    {"val_loss_high_noise", "loss_high_noise", "validation", Style::Dots, theme::text},
    {"val_loss_low_noise", "loss_low_noise", "validation", Style::Dots, theme::text},
    {"device_memory_mb", "memory_mb", "GPU", Style::Exact, theme::green},
    {"data_seconds", "step_seconds", "for data", Style::Noisy, theme::blue},
}};

// The plots that are in view at first, even before a run has their metrics.
constexpr std::array defaultPlots{"loss", "lr", "grad_norm", "samples_per_second", "memory_mb"};

/// On one device, the throughput per device would only cover the total.
bool isRedundant(const MetricColumn& column, const MetricTable& table) {
    const MetricColumn* total = table.find("samples_per_second");
    if (column.name() != "samples_per_device_second" || total == nullptr) return false;
    return column.size() > 0 && total->size() > 0 && column[column.size() - 1] == (*total)[total->size() - 1];
}

/// A metric's name is [UPDATE/]NAME[@RATIO].
struct Placement {
    PlotSpec plot;
    Trace trace;
};

Placement placementOf(const std::string& metric) {
    const std::string whole = metric.substr(0, metric.find('@'));
    const std::string update = whole.substr(0, whole.rfind('/') + 1);
    const auto* own = std::ranges::find(knownMetrics, whole.substr(update.size()), &KnownMetric::metric);
    if (own == knownMetrics.end())
        return {{metric, toQt(metric)}, {.metric = metric, .color = theme::accent}};

    const KnownMetric& main = *std::ranges::find(knownMetrics, own->plot, &KnownMetric::metric);
    QString title = QObject::tr(main.label);
    if (!update.empty() && main.metric != "dmd_gradient") title += " · " + toQt(update).chopped(1);
    QString label = own == &main ? QString() : QObject::tr(own->label);
    if (whole != metric) label = "×" + toQt(metric.substr(whole.size() + 1));
    return {{update + std::string(main.metric), title, main.fromZero},
            {.metric = metric, .label = label, .color = own->color, .style = own->style}};
}

/// Those of the layout that all `runs` share, or else the usual ones.
QList<PlotSpec> firstPlots(const QList<PlottedRun>& runs) {
    QList<PlotSpec> plots;
    const PlotLayout layout = runs.isEmpty() ? PlotLayout() : runs.front().layout;
    if (!layout.first.empty() && std::ranges::count(runs, layout, &PlottedRun::layout) == runs.size()) {
        for (const std::string& metric : layout.first) {
            plots << placementOf(metric).plot;
            if (metric.find('/') == std::string::npos) plots.back().title += " · " + toQt(layout.firstUpdate);
        }
    } else {
        for (const char* metric : defaultPlots) plots << placementOf(metric).plot;
    }
    return plots;
}

bool hasLossOf(const PlottedRun& run, const ExpertLoss& expert) {
    return run.table->find(expert.metric) != nullptr;
}

/// The experts' losses differ many times over, so the plain loss mostly shows which of them a step trained.
/// It stays in view only for a run that has no other.
void putExpertsFirst(QList<PlotSpec>& plots, const QList<PlottedRun>& runs) {
    qsizetype count = 0;
    for (const ExpertLoss& expert : expertLosses) {
        if (std::ranges::any_of(runs, [&](const PlottedRun& run) { return hasLossOf(run, expert); }))
            plots.insert(count++, placementOf(expert.metric).plot)->isMain = true;
    }
    const auto hasExperts = [](const PlottedRun& run) {
        return std::ranges::any_of(expertLosses, std::bind_front(hasLossOf, run));
    };
    if (count > 0 && std::ranges::all_of(runs, hasExperts))
        plots.removeIf([](const PlotSpec& plot) { return plot.name == "loss"; });
}

}  // namespace

QList<PlotSpec> plotsFor(const QList<PlottedRun>& runs) {
    QList<PlotSpec> plots = firstPlots(runs);
    putExpertsFirst(plots, runs);
    plots.front().isMain = true;
    for (const PlottedRun& run : runs) {
        for (const MetricColumn& column : run.table->columns()) {
            if (column.name() == "epoch" || isRedundant(column, *run.table)) continue;
            auto [own, trace] = placementOf(column.name());
            auto plot = std::ranges::find(plots, own.name, &PlotSpec::name);
            if (plot == plots.end()) plot = plots.insert(plots.end(), own);
            trace.table = run.table;
            if (trace.label.startsWith("×")) trace.color = theme::seriesColor(2 + plot->traces.size());
            if (run.color) {
                trace.color = *run.color;
                trace.run = run.name;
                trace.label = (run.name + " " + trace.label).trimmed();
            }
            plot->traces.insert(trace.metric == own.name && !run.color ? 0 : plot->traces.size(), trace);
        }
    }
    return plots;
}

}  // namespace reelsmith
