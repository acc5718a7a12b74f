#include "trainer/dataset/sampling/window_sampler.h"

#include <algorithm>
#include <cmath>

#include "trainer/base/seed.h"

namespace reelsmith {
namespace {

/// The nominal number of scattered windows; the real one is too large to count.
constexpr int scatteredWindowCount = 1 << 20;

double nativeFps(ClipDuration duration) {
    return (duration.frames - 1) / duration.seconds;
}

/// A frame stands for a moment up to this many seconds before it. Just under half a frame, so that a
/// steady clip gives the nearest frame and rounding never decides a tie, while across a gap the earlier
/// frame stays, as it does on screen.
double timeTolerance(const FrameSampling& frameSampling, ClipDuration duration) {
    return 0.45 / std::max(frameSampling.fps, nativeFps(duration));
}

}  // namespace

bool FrameSampling::fills(ClipDuration duration, int length) const {
    if (usesFps(duration)) {
        // A clip of exactly 5 s must fill its bucket, so the last frame's duration counts, as long as no
        // frame is taken twice.
        const double lastFrame = std::min(1 / nativeFps(duration) + 1e-3, 0.75 / fps);
        const double slack =
            shortClips == ShortClipPolicy::Shorten ? lastFrame : timeTolerance(*this, duration);
        return (length - 1) / fps <= duration.seconds + slack;
    }
    return (shortClips == ShortClipPolicy::Scatter ? length : length - 1) * stride < duration.frames;
}

bool FrameSampling::allows(ClipDuration duration, int length) const {
    if (fills(duration, length) || shortClips > ShortClipPolicy::Shrink) return true;
    return shortClips == ShortClipPolicy::Shrink && duration.frames >= length;
}

WindowSampler::WindowSampler(const FrameSampling& frameSampling, ClipDuration duration, int length,
                             std::vector<double> times)
    : frameSampling_(frameSampling), extent_(duration), length_(length), times_(std::move(times)) {
    if (frameSampling.usesFps(duration) && frameSampling.fills(duration, length)) {
        const double latest =
            times_.back() + timeTolerance(frameSampling, duration) - (length - 1) / frameSampling.fps;
        count_ = std::max(1, static_cast<int>(std::ranges::upper_bound(times_, latest) - times_.begin()));
        return;
    }
    spreads_ = frameSampling.shortClips == ShortClipPolicy::Spread && !frameSampling.fills(duration, length);
    if (spreads_) return;
    if (frameSampling.shortClips == ShortClipPolicy::Scatter) {
        stride_ = frameSampling.stride;
        scatters_ = !frameSampling.fills(duration, length);
        if (duration.frames > length)
            count_ = scatters_ ? scatteredWindowCount : duration.frames - length * stride_ + 1;
        return;
    }
    const int wanted = frameSampling.usesFps(duration)
                           ? static_cast<int>(std::ceil(nativeFps(duration) / frameSampling.fps))
                           : frameSampling.stride;
    stride_ = length == 1 ? 1 : std::clamp((duration.frames - 1) / (length - 1), 1, wanted);
    count_ = std::max(1, duration.frames - (length - 1) * stride_);
}

std::vector<int> WindowSampler::at(int start) const {
    std::vector<int> frames(length_);
    for (int position = 0; position < length_; ++position) frames[position] = frameAt(start, position);
    if (scatters_) std::ranges::sort(frames);
    return frames;
}

int WindowSampler::spacedStart(int nth, int windowCount) const {
    return windowCount == 1 ? 0 : static_cast<int>(int64_t{nth} * (count_ - 1) / (windowCount - 1));
}

int WindowSampler::countToCover(int minCount) const {
    if (count_ <= minCount || scatters_) return std::min(count_, minCount);
    const auto endOf = [&](int start) { return frameAt(start, length_ - 1) + 1; };
    const auto covers = [&](int windowCount) {
        for (int nth = 1; nth < windowCount; ++nth) {
            if (frameAt(spacedStart(nth, windowCount), 0) > endOf(spacedStart(nth - 1, windowCount)))
                return false;
        }
        return true;
    };
    // Enough at a steady rate. Where frames come more slowly than at the start, a window spans fewer.
    int windowCount = std::max(minCount, 2 + (count_ - 2) / endOf(0));
    while (windowCount < count_ && !covers(windowCount)) windowCount += 1 + windowCount / 8;
    return std::min(windowCount, count_);
}

int WindowSampler::frameAt(int start, int position) const {
    if (spreads_) return position * (extent_.frames - 1) / (length_ - 1);
    if (scatters_) {
        return extent_.frames > length_ ? static_cast<int>((Seed(start) / position).randint(extent_.frames))
                                        : std::max(0, position - (length_ - extent_.frames));
    }
    if (stride_ == 0) {
        const double moment =
            times_[start] + position / frameSampling_.fps + timeTolerance(frameSampling_, extent_);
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
