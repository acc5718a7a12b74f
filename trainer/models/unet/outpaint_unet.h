#pragma once

#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/models/vision/temporal_projection.h"

namespace reelsmith {

/// The defaults are Follow-Your-Canvas's.
struct AnchorOptions {
    int64_t channels = 256;  ///< of its features
    int64_t tokens = 64;
    int64_t layers = 4;
    int64_t headSize = 64;
};

struct OutpaintOptions {
    std::optional<AnchorOptions> anchor = AnchorOptions{};
    bool strideEmbedding = true;
};

/// A motion UNet that fills a window of a clip, given the window's known part and an anchor: the clip
/// that it extends. It has the keys of Follow-Your-Canvas.
class OutpaintUNet {
public:
    /// `base` is without the extra channels and the image tokens.
    OutpaintUNet(const Weights& w, const UNetMotionConfig& base, const OutpaintOptions& options);

    /// The anchor's features [B,F,H,W,C] -> tokens [B,I,textWidth], which serve every window and timestep.
    Tensor encodeAnchor(const Tensor& features) const;

    struct Conditions {
        Tensor unknown;   ///< [B,h,w,1], 1 where the window is to be generated
        Tensor masked;    ///< [B,F,h,w,C], the latents of the window with that part grey
        Tensor text;      ///< [B,T,textWidth]
        Tensor stride;    ///< [B]
        Tensor position;  ///< [B,6]; like the next, only read with an anchor
        Tensor anchor;    ///< from encodeAnchor()
    };
    /// noisy [B,F,h,w,C], timesteps [B] -> [B,F,h,w,C]
    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Conditions& conditions) const;

private:
    struct Adapter {
        Adapter(const Weights& w, const UNetMotionConfig& base, const AnchorOptions& anchor);

        TemporalProjection temporalProj;
        Resampler imageProjModel;
        TimestepEmbedding position;
        int64_t sinusoidWidth;
    };

    std::optional<Adapter> adapter_;
    std::optional<TimestepEmbedding> fpsEmbedding_;
    UNetMotionModel unet_;
};

}  // namespace reelsmith
