#pragma once

#include <QList>

namespace reelsmith {

struct Series {
    QList<double> steps;
    QList<double> values;
};

/// An exponential moving average that keeps `weight` of the past, corrected so that it does not start
/// from zero. A weight of 0 changes nothing.
Series smoothed(Series series, double weight);

/// At most `limit` evenly spaced points, the first and the last among them.
Series thinned(const Series& series, qsizetype limit);

}  // namespace reelsmith
