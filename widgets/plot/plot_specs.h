#pragma once

#include "widgets/plot/trace.h"

namespace reelsmith {

struct PlottedRun {
    QString name;
    std::shared_ptr<const MetricTable> table;
    int64_t plannedSteps = 0;
    /// Runs that are compared each have a colour. A run alone has one for each metric.
    std::optional<theme::Color> color;
};

struct PlotSpec {
    std::string name;  ///< of its main metric
    QString title;
    bool fromZero = false;
    QList<Trace> traces;
};

/// The default plots, then one for each other metric that any of `runs` has.
QList<PlotSpec> plotsFor(const QList<PlottedRun>& runs);

}  // namespace reelsmith
