#pragma once

#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/outpaint/spec/layout.h"

namespace reelsmith::outpaint {

struct WindowSourceOptions {
    int64_t minStride = 1;
    int64_t maxStride = 0;    ///< 0 keeps the stride at `minStride`
    bool multiScale = false;  ///< half of the global batches are cut to a random length

    /// Throws ConfigError.
    static WindowSourceOptions from(const Config& config);
};

/// Gives, from one decoding and without scaling the rest of the clip:
/// - "video", the window: bytes [F,H,W,3]
/// - "known", which is 1 where the anchor covers the window: bytes [H,W,1]
/// - "anchor", padded at the right and bottom to a square: bytes [F,S,S,3]
/// - "anchor_inside", which is 0 on that padding: bytes [S,S,1]
/// - "position" [6], and "stride" [], the actual stride of the frames
class WindowSource : public ClipSource {
public:
    /// With an `anchorSide` of 0 the anchor is not read. Throws ConfigError.
    WindowSource(const Config& config, Log& log, int sizeMultiple, int anchorSide);

    NamedTensors load(const SampleRequest& request) const override;
    std::string contentKey(const SampleRequest& /*request*/) const override { return {}; }
    VariantCounts variantCounts(int64_t /*index*/) const override { return {}; }

private:
    LayoutSampler layoutSampler_;
    WindowSourceOptions options_;
    int anchorSide_;
};

/// Bytes [H,W,1] that are 1 inside `box`.
Tensor boxMask(const Box& box, Size size);

}  // namespace reelsmith::outpaint
