#include "trainer/models/wan/image_encoders.h"

#include "trainer/models/vision/clip_vision.h"
#include "trainer/models/wan/transformer.h"

namespace reelsmith::wan {
namespace {

/// The frames of `pixels` [F,H,W,3] that the model is given, as a view.
Tensor givenFrames(const Tensor& pixels, bool withLast) {
    const int64_t frames = pixels.size(0);
    return pixels.slice(0, 0, frames, withLast ? std::max<int64_t>(frames - 1, 1) : frames);
}

Tensor encodeCondition(const VideoVae& vae, const Tensor& pixels, bool withLast) {
    const Tensor clip = at::zeros(pixels.sizes(), pixels.options());
    givenFrames(clip, withLast).copy_(givenFrames(pixels, withLast));
    const Tensor latents = vae.normalize(vae.encode(clip.unsqueeze(0)))[0];

    // The first frame has a latent frame to itself, and so all of its channels.
    const Tensor mask =
        at::zeros({latents.size(0), latents.size(1), latents.size(2), WanTransformerConfig::maskChannels},
                  latents.options());
    mask[0].fill_(1);
    if (withLast) mask[-1].select(-1, -1).fill_(1);
    return at::cat({mask, latents}, -1);
}

}  // namespace

ImageEncoder conditionEncoder(VideoVae& vae, const WanTransformerConfig& config) {
    if (vae.format().temporalCompression != WanTransformerConfig::maskChannels) {
        throw BadInput("its image condition needs an autoencoder that compresses time by {}, not by {}",
                       WanTransformerConfig::maskChannels, vae.format().temporalCompression);
    }
    const bool withLast = config.takesLastFrame();
    return {
        .name = WanTransformer3DModel::conditionName,
        .network = "vae",
        .parameters = &vae.parameters(),
        // The output is normalised, and the statistics are not among the weights.
        .cacheKey =
            fmt::format("Wan's condition 1 {} {} {}", withLast, vae.cacheKey(), vae.normalizationKey()),
        .encode = [&vae, withLast](const Tensor& pixels) { return encodeCondition(vae, pixels, withLast); }};
}

ImageEncoder openClipEncoder(const fs::path& place, const WanTransformerConfig& config) {
    const auto clip = std::make_shared<ClipImageEncoder>(place);
    if (clip->width() != config.imageDim) {
        throw BadInput("the image encoder in {} is {} wide, and the transformer takes {}", place.string(),
                       clip->width(), config.imageDim);
    }
    const bool withLast = config.takesLastFrame();
    if (withLast && 2 * clip->tokens() != config.posEmbedSeqLen) {
        throw BadInput(
            "the image encoder in {} gives {} tokens for two pictures, and the transformer takes {}",
            place.string(), 2 * clip->tokens(), config.posEmbedSeqLen);
    }
    return {.name = WanTransformer3DModel::imageEmbedsName,
            .network = "image_encoder",
            .parameters = &clip->parameters(),
            .cacheKey = fmt::format("{} {}", clip->cacheKey(), withLast),
            .encode = [clip, withLast](const Tensor& pixels) {
                return (*clip)(givenFrames(pixels, withLast)).flatten(0, 1);
            }};
}

}  // namespace reelsmith::wan
