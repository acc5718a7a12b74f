#pragma once

#include <array>

#include "trainer/config/recipe/recipe_info.h"
#include "widgets/plot/trace.h"

namespace reelsmith {

struct PlottedRun {
    QString name;
    std::shared_ptr<const MetricTable> table;
    int64_t plannedSteps = 0;
    /// Runs that are compared each have a colour. A run alone has one for each metric.
    std::optional<theme::Color> color;
    PlotLayout layout;  ///< of its recipe
};

/// A model with experts logs each one's loss by itself, on the steps that train it.
struct ExpertLoss {
    const char* metric;
    const char* label;
};
inline constexpr std::array<ExpertLoss, 2> expertLosses{
    {{"loss_high_noise", "high"}, {"loss_low_noise", "low"}}};

struct PlotSpec {
    std::string name;  ///< of its main metric
    QString title;
    bool fromZero = false;
    QList<Trace> traces;
    bool isMain = false;  ///< the main plots come first, and share the top row
};

/// The plots of the layout that all `runs` share, or else the usual ones; then one for each other metric that
/// any of `runs` has. Experts' losses go before all these.
QList<PlotSpec> plotsFor(const QList<PlottedRun>& runs);

}  // namespace reelsmith
