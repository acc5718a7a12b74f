#pragma once

#include <cstdint>
#include <vector>

namespace reelsmith {

/// In the order of the choices of `data.short_clips`.
enum class ShortClipPolicy : uint8_t { Shorten, Skip, Shrink, Hold, Loop, Bounce, Spread, Scatter };

/// A clip's length in frames and in seconds.
struct ClipDuration {
    int frames = 0;
    double seconds = 0;  ///< from its first frame to its last; 0 if it has no times
};

/// How the frames of a window are spaced.
struct FrameSampling {
    int stride = 1;
    double fps = 0;  ///< if not 0, in place of the stride for clips that have times
    ShortClipPolicy shortClips = ShortClipPolicy::Shrink;

    bool usesFps(ClipDuration duration) const { return fps > 0 && duration.seconds > 0; }
    /// Whether the clip gives `length` frames at exactly this stride or rate.
    bool fills(ClipDuration duration, int length) const;
    /// Whether it does so once the policy for short clips is applied.
    bool allows(ClipDuration duration, int length) const;
};

/// Enumerates the windows of `length` frames that a clip can give.
class WindowSampler {
public:
    /// `times`: each frame's, in seconds from the first. Needed only when sampling by fps.
    WindowSampler(const FrameSampling& frameSampling, ClipDuration duration, int length,
                  std::vector<double> times = {});

    int count() const { return count_; }
    /// The frame numbers of the window that begins at frame `start`, which is below count(). For scattered
    /// frames, it only numbers the draw.
    std::vector<int> at(int start) const;

    /// The start of the `nth` of `windowCount` windows that are spaced evenly from the first to the last.
    int spacedStart(int nth, int windowCount) const;
    /// How many such windows leave no gap between them: at least `minCount`, and at most count().
    int countToCover(int minCount) const;

private:
    int frameAt(int start, int position) const;

    FrameSampling frameSampling_;
    ClipDuration extent_;
    int length_;
    std::vector<double> times_;
    int stride_ = 0;  // 0: by fps
    bool spreads_ = false;
    bool scatters_ = false;
    int count_ = 1;
};

}  // namespace reelsmith
