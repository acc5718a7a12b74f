#pragma once

#include <cstdint>
#include <vector>

namespace reelsmith {

/// In the order of the choices of `data.short_clips`.
enum class ShortClipPolicy : uint8_t { Shorten, Skip, Shrink, Hold, Loop, Bounce, Spread, Scatter };

/// How long a clip is.
struct ClipDuration {
    int frames = 0;
    double seconds = 0;  ///< from its first frame to its last; 0 if it has no times
};

/// How the frames of a window are spaced.
struct FrameSampling {
    int stride = 1;
    double fps = 0;  ///< if not 0, in place of the stride for clips that have times
    ShortClipPolicy shortClips = ShortClipPolicy::Shrink;

    bool usesFps(ClipDuration extent) const { return fps > 0 && extent.seconds > 0; }
    /// Whether the clip gives `length` frames at this very pace.
    bool fills(ClipDuration extent, int length) const;
    /// Whether it does so at least by the rule for short clips.
    bool allows(ClipDuration extent, int length) const;
};

/// Every way to take `length` frames from a clip that `frameSampling` allows.
class WindowSampler {
public:
    /// `times`: each frame's, in seconds from the first. Needed only if the pace goes by time.
    WindowSampler(const FrameSampling& frameSampling, ClipDuration extent, int length,
                  std::vector<double> times = {});

    int count() const { return count_; }
    /// The frame numbers of the window that begins at frame `start`, which is below count(). For scattered
    /// frames, it only numbers the draw.
    std::vector<int> at(int start) const;

    /// The start of the `nth` of `few` windows that are spaced evenly from the first to the last.
    int spacedStart(int nth, int few) const;
    /// How many of those, `least` or more as far as there are as many, leave no gap between them.
    int countToCover(int least) const;

private:
    int frameAt(int start, int position) const;

    FrameSampling frameSampling_;
    ClipDuration extent_;
    int length_;
    std::vector<double> times_;
    int stride_ = 0;  // 0: by time
    bool spreads_ = false;
    bool scatters_ = false;
    int count_ = 1;
};

}  // namespace reelsmith
