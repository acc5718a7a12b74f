#include "trainer/models/unet/outpaint_unet.h"

namespace reelsmith {
namespace {

constexpr int64_t positionValues = 6;

UNetMotionConfig withOutpaintInputs(UNetMotionConfig config, const OutpaintOptions& options) {
    config.extraChannels = 1 + config.inChannels;
    config.imageWidth = options.anchor ? config.textWidth : 0;
    return config;
}

}  // namespace

OutpaintUNet::Adapter::Adapter(const Weights& w, const UNetMotionConfig& base, const AnchorOptions& anchor)
    : temporalProj(w / "temporal_proj", anchor.channels, anchor.headSize),
      imageProjModel(w / "image_proj_model", {.featureWidth = TemporalProjection::patch * anchor.channels,
                                              .width = base.textWidth,
                                              .tokens = anchor.tokens,
                                              .layers = anchor.layers,
                                              .headSize = anchor.headSize}),
      position(w / "add_cond_embedding", positionValues * base.widths.front(), base.textWidth),
      sinusoidWidth(base.widths.front()) {}

// The parts are declared in the order in which they run.
OutpaintUNet::OutpaintUNet(const Weights& w, const UNetMotionConfig& base, const OutpaintOptions& options)
    : adapter_(options.anchor ? std::optional(Adapter(w, base, *options.anchor)) : std::nullopt),
      fpsEmbedding_(options.strideEmbedding
                        ? std::optional(TimestepEmbedding(w / "fps_embedding", base.widths.front(),
                                                          base.timeWidth(), InitMode::Zero))
                        : std::nullopt),
      unet_(w, withOutpaintInputs(base, options)) {}

Tensor OutpaintUNet::encodeAnchor(const Tensor& features) const {
    return adapter_ ? adapter_->imageProjModel(adapter_->temporalProj(features)) : Tensor();
}

Tensor OutpaintUNet::operator()(const Tensor& noisy, const Tensor& timesteps,
                                const Conditions& conditions) const {
    UNetMotionModel::Context context{.text = conditions.text};
    if (adapter_) {
        const Tensor sinusoids = getTimestepEmbedding(conditions.position.flatten(), adapter_->sinusoidWidth);
        context.image =
            conditions.anchor + adapter_->position.project(sinusoids.view({noisy.size(0), -1})).unsqueeze(1);
    }
    if (fpsEmbedding_) context.tembOffset = (*fpsEmbedding_)(conditions.stride);
    const Tensor unknown = conditions.unknown.unsqueeze(1).expand({-1, noisy.size(1), -1, -1, -1});
    return unet_(at::cat({noisy, unknown, conditions.masked}, -1), timesteps, context);
}

}  // namespace reelsmith
