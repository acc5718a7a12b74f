#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/dataset/sampling/multi_scale_crop.h"
#include "trainer/dataset/sampling/window_sampler.h"

namespace reelsmith {

/// The temporal window, crop and flip that one sample takes from a clip. Empty for a pre-encoded clip.
struct ClipView {
    std::vector<int> frames;  ///< indices in the file
    Framing framing;
    /// For a crop of `data.crop_scales`: the same region of the image, not yet resized.
    std::optional<Framing> region;

    bool operator==(const ClipView&) const = default;
};

/// How many views of each clip a run uses, since each takes a cache entry.
struct VariantLimit {
    int64_t count = 0;    ///< 0 is all
    bool covers = false;  ///< more than `count`, where that many windows would leave gaps

    static VariantLimit from(const Config& config);
};

/// The settings that decide which views a clip has.
struct ViewOptions {
    FrameSampling frameSampling;
    bool randomStart = false;
    bool randomCrop = false;
    bool randomFlip = false;
    std::vector<double> cropScales;  ///< for MultiScaleCrop; empty takes the largest crops
    VariantLimit variants;

    /// `modelFps` is what `data.fps: auto` stands for. Throws ConfigError.
    static ViewOptions from(const Config& config, double modelFps);
};

/// All views of one clip: the product of window starts, crops and flips.
class ClipViews {
public:
    /// The one empty view of a pre-encoded clip.
    ClipViews() = default;
    /// `windows` counts frames from `firstFrame`. Images of `imageSize` are brought to `outputSize`.
    ClipViews(const ViewOptions& options, WindowSampler windows, int firstFrame, Size imageSize,
              Size outputSize);

    int64_t count() const { return starts_ * crops_ * flips_; }
    /// Starts vary fastest, then crops, then flips.
    ClipView at(int64_t number) const;
    ClipView random(Seed seed) const;

    /// The number of views within the VariantLimit.
    int64_t variantCount() const;
    /// A random one of those.
    ClipView variant(Seed seed) const;

private:
    ClipView make(int64_t start, int64_t crop, int64_t flip) const;
    /// How many windows cover the clip, and how many crops and flips each needs to reach the limit's count.
    std::pair<int, int64_t> covering() const;

    std::optional<WindowSampler> windows_;
    std::optional<MultiScaleCrop> multiScale_;
    Framing centerCrop_;
    VariantLimit limit_;
    int firstFrame_ = 0;
    int64_t starts_ = 1;
    int64_t crops_ = 1;
    int64_t flips_ = 1;
};

}  // namespace reelsmith
