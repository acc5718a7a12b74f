#pragma once

#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/outpaint/spec/layout.h"

namespace reelsmith::outpaint {

/// Gives, from one decoding and without scaling the rest of the clip:
/// - "video", the window: bytes [F,H,W,3]
/// - "known", which is 1 where the anchor covers the window: bytes [H,W,1]
/// - "anchor", in the top left of a square, and "anchor_inside", which is 1 there: bytes [F,S,S,3] and
/// [S,S,1]
/// - "position" [6], and "stride" [], the one that the frames really have
class WindowSource : public ClipSource {
public:
    /// With an `anchorSide` of 0 the anchor is not read. Throws ConfigError.
    WindowSource(const Config& config, Log& log, int sizeMultiple, int anchorSide);

    NamedTensors load(const SampleRequest& request) const override;
    std::string contentKey(const SampleRequest& /*visit*/) const override { return {}; }
    VariantCounts variantCounts(int64_t /*index*/) const override { return {}; }

private:
    LayoutSampler rules_;
    int anchorSide_;
    int64_t leastStride_;
    int64_t mostStride_;
    bool variesLength_;
};

/// Bytes [H,W,1] that are 1 inside `box`.
Tensor maskOf(const Box& box, Size size);

}  // namespace reelsmith::outpaint
