#pragma once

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

struct PlotSpec {
    std::string name;  ///< of its main metric
    QString title;
    bool fromZero = false;
    QList<Trace> traces;
};

/// The plots of the layout that all `runs` share, or else the usual ones; then one for each other metric that
/// any of `runs` has.
QList<PlotSpec> plotsFor(const QList<PlottedRun>& runs);

}  // namespace reelsmith
