#pragma once

#include <QLineF>
#include <QList>

#include <memory>

#include "trainer/run/metrics/metric_table.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

/// One metric of one run, as a plot draws it.
struct Trace {
    enum class Style : uint8_t {
        Noisy,  ///< the raw values faintly, and a smoothed line over them
        Exact,  ///< a line without smoothing
        Dots    ///< for a metric that only some steps have
    };

    std::shared_ptr<const MetricTable> table;
    std::string metric;
    QString label;
    theme::Color color;
    Style style = Style::Noisy;
    QString run;  ///< its name, with which `label` then starts, if several are compared

    bool operator==(const Trace& other) const {
        return table == other.table && metric == other.metric && label == other.label &&
               style == other.style && color.dark == other.color.dark;
    }
};

/// What to draw for a trace, in (step, value) coordinates.
struct TraceGeometry {
    QList<QLineF> raw;  ///< vertical, spanning each pixel's minimum and maximum; or else step to step
    QList<QPointF> line;
    MetricSummary extent;
};

/// A range of steps, and its width in pixels.
struct Viewport {
    double first = 0;
    double last = 1;
    int pixels = 1;
    bool logarithmic = false;
};

/// Its size is proportional to the pixels and not to the steps. `smoothing` is in steps.
TraceGeometry traceGeometry(const Trace& trace, const Viewport& view, int smoothing);

struct TracePoint {
    int64_t step;
    double value;
    double smoothed;
};

/// At the step nearest to `step` that has the metric.
std::optional<TracePoint> nearestPoint(const Trace& trace, double step, int smoothing);

}  // namespace reelsmith
