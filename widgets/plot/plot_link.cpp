#include "widgets/plot/plot_link.h"

#include <algorithm>
#include <utility>

namespace reelsmith {
namespace {

constexpr double minVisibleSteps = 4;

}  // namespace

void PlotLink::setProgress(int64_t reached, int64_t planned) {
    // The axis runs a little ahead of the data, so that the first steps of a long run are not a sliver.
    const int64_t ahead = std::min(planned, std::max<int64_t>(500, reached + reached / 4));
    whole_.last = static_cast<double>(std::max({reached, ahead, int64_t{1}}));
    zoomTo(zoom_.value_or(whole_));
}

void PlotLink::zoomTo(Steps steps) {
    const double length = std::max(steps.last - steps.first, minVisibleSteps);
    zoom_.reset();
    if (length < whole_.last) {
        const double first = std::clamp((steps.first + steps.last - length) / 2, 0.0, whole_.last - length);
        zoom_ = {first, first + length};
    }
    Q_EMIT viewChanged();
}

void PlotLink::zoomBy(double factor, double pivot) {
    const auto [first, last] = shown();
    zoomTo({pivot + (first - pivot) * factor, pivot + (last - pivot) * factor});
}

void PlotLink::setCursor(std::optional<double> step) {
    if (std::exchange(cursor_, step) != step) Q_EMIT cursorMoved();
}

void PlotLink::setSmoothing(int steps) {
    if (std::exchange(smoothing_, steps) != steps) Q_EMIT viewChanged();
}

}  // namespace reelsmith
