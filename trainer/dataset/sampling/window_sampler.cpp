#include "trainer/dataset/sampling/window_sampler.h"

#include <algorithm>
#include <cmath>

#include "trainer/base/seed.h"

namespace reelsmith {
namespace {

/// There are far more ways to scatter frames than could be counted.
constexpr int scatterings = 1 << 20;

double ownRate(ClipDuration extent) {
    return (extent.frames - 1) / extent.seconds;
}

/// A frame stands for a moment up to this many seconds before it. Just under half a frame, so that a
/// steady clip gives the nearest frame and rounding never decides a tie, while across a gap the earlier
/// frame stays, as it does on screen.
double leeway(const FrameSampling& frameSampling, ClipDuration extent) {
    return 0.45 / std::max(frameSampling.fps, ownRate(extent));
}

}  // namespace

bool FrameSampling::fills(ClipDuration extent, int length) const {
    if (usesFps(extent)) {
        // A clip of exactly 5 s must not drop a bucket for want of its last frame's own time on screen. That
        // counts only so far that no frame is taken twice.
        const double lastFrame = std::min(1 / ownRate(extent) + 1e-3, 0.75 / fps);
        const double slack = shortClips == ShortClipPolicy::Shorten ? lastFrame : leeway(*this, extent);
        return (length - 1) / fps <= extent.seconds + slack;
    }
    return (shortClips == ShortClipPolicy::Scatter ? length : length - 1) * stride < extent.frames;
}

bool FrameSampling::allows(ClipDuration extent, int length) const {
    if (fills(extent, length) || shortClips > ShortClipPolicy::Shrink) return true;
    return shortClips == ShortClipPolicy::Shrink && extent.frames >= length;
}

WindowSampler::WindowSampler(const FrameSampling& frameSampling, ClipDuration extent, int length,
                             std::vector<double> times)
    : frameSampling_(frameSampling), extent_(extent), length_(length), times_(std::move(times)) {
    if (frameSampling.usesFps(extent) && frameSampling.fills(extent, length)) {
        const double latest =
            times_.back() + leeway(frameSampling, extent) - (length - 1) / frameSampling.fps;
        count_ = std::max(1, static_cast<int>(std::ranges::upper_bound(times_, latest) - times_.begin()));
        return;
    }
    spreads_ = frameSampling.shortClips == ShortClipPolicy::Spread && !frameSampling.fills(extent, length);
    if (spreads_) return;
    if (frameSampling.shortClips == ShortClipPolicy::Scatter) {
        stride_ = frameSampling.stride;
        scatters_ = !frameSampling.fills(extent, length);
        if (extent.frames > length) count_ = scatters_ ? scatterings : extent.frames - length * stride_ + 1;
        return;
    }
    const int wanted = frameSampling.usesFps(extent)
                           ? static_cast<int>(std::ceil(ownRate(extent) / frameSampling.fps))
                           : frameSampling.stride;
    stride_ = length == 1 ? 1 : std::clamp((extent.frames - 1) / (length - 1), 1, wanted);
    count_ = std::max(1, extent.frames - (length - 1) * stride_);
}

std::vector<int> WindowSampler::at(int start) const {
    std::vector<int> frames(length_);
    for (int position = 0; position < length_; ++position) frames[position] = frameAt(start, position);
    if (scatters_) std::ranges::sort(frames);
    return frames;
}

int WindowSampler::spacedStart(int nth, int few) const {
    return few == 1 ? 0 : static_cast<int>(int64_t{nth} * (count_ - 1) / (few - 1));
}

int WindowSampler::countToCover(int least) const {
    if (count_ <= least || scatters_) return std::min(count_, least);
    const auto endOf = [&](int start) { return frameAt(start, length_ - 1) + 1; };
    const auto covers = [&](int few) {
        for (int nth = 1; nth < few; ++nth) {
            if (frameAt(spacedStart(nth, few), 0) > endOf(spacedStart(nth - 1, few))) return false;
        }
        return true;
    };
    // Enough at a steady rate. Where frames come more slowly than at the start, a window spans fewer.
    int few = std::max(least, 2 + (count_ - 2) / endOf(0));
    while (few < count_ && !covers(few)) few += 1 + few / 8;
    return std::min(few, count_);
}

int WindowSampler::frameAt(int start, int position) const {
    if (spreads_) return position * (extent_.frames - 1) / (length_ - 1);
    if (scatters_) {
        return extent_.frames > length_ ? static_cast<int>((Seed(start) / position).randint(extent_.frames))
                                        : std::max(0, position - (length_ - extent_.frames));
    }
    if (stride_ == 0) {
        const double moment = times_[start] + position / frameSampling_.fps + leeway(frameSampling_, extent_);
        return static_cast<int>(std::ranges::upper_bound(times_, moment) - times_.begin()) - 1;
    }
    const int frame = start + position * stride_;
    const int last = extent_.frames - 1;
    if (frame <= last) return frame;
    if (frameSampling_.shortClips == ShortClipPolicy::Loop) return frame % extent_.frames;
    if (frameSampling_.shortClips == ShortClipPolicy::Bounce && last > 0)
        return last - std::abs(last - frame % (2 * last));
    return last;
}

}  // namespace reelsmith
