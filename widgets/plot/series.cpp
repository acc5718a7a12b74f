#include "widgets/plot/series.h"

namespace reelsmith {

Series smoothed(Series series, double weight) {
    double sum = 0;
    double total = 0;
    for (double& value : series.values) {
        sum = sum * weight + value;
        total = total * weight + 1;
        value = sum / total;
    }
    return series;
}

Series thinned(const Series& series, qsizetype limit) {
    if (series.steps.size() <= limit) return series;
    Series result;
    for (qsizetype i = 0; i < limit; ++i) {
        const qsizetype index = i * (series.steps.size() - 1) / (limit - 1);
        result.steps << series.steps[index];
        result.values << series.values[index];
    }
    return result;
}

}  // namespace reelsmith
