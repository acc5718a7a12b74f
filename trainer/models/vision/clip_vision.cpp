#include "trainer/models/vision/clip_vision.h"

#include "trainer/models/vision/clip_vision_files.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

ClipImageEncoder::ClipImageEncoder(const fs::path& place)
    : ClipImageEncoder(place, openClipVisionWeights(place)) {}

ClipImageEncoder::ClipImageEncoder(const fs::path& place, TensorFile file)
    : config_(readClipVisionConfig(place, file)),
      patchEmbedding_(Weights(parameters_) / "embeddings.patch_embedding", 3, width(),
                      {.kernel = config_.patch, .stride = config_.patch, .padding = 0, .bias = false}),
      classEmbedding_(Weights(parameters_).parameter("embeddings.class_embedding", {width()}, {.std = 0.02})),
      positionEmbedding_(
          Weights(parameters_)
              .parameter("embeddings.position_embedding.weight", {tokens(), width()}, {.std = 0.02})),
      preLayerNorm_(Weights(parameters_) / "pre_layrnorm", width(), config_.encoder.eps) {  // so spelt
    const Weights layers = Weights(parameters_) / "encoder.layers";
    const int64_t last = config_.encoder.layers - 1;
    for (int64_t i = 0; i < last; ++i)
        layers_.emplace_back(layers / i, config_.encoder, ClipEncoderLayer::Mask::None);

    file.rename([unused = (layers / last).prefix()](const std::string& key) {
        return key.starts_with(unused) || key.starts_with("post_layernorm.") ? "" : key;
    });
    parameters_.loader().bindPartial(
        std::move(file), [](const std::string&) { return true; }, "CLIP's vision tower");
}

std::string ClipImageEncoder::cacheKey() const {
    const ClipEncoderConfig& encoder = config_.encoder;
    return fmt::format("CLIPVisionModel 1 {} {} {} {}", config_.imageSize, encoder.heads, encoder.quickGelu,
                       encoder.eps);
}

Tensor ClipImageEncoder::operator()(const Tensor& pictures) const {
    const auto perChannel = [&](at::ArrayRef<float> values) {
        return toDevice(at::tensor(values), pictures.device());
    };
    // Wan neither antialiases nor clamps.
    const Tensor squashed = applyAsNchw(pictures.to(at::kFloat), [&](const Tensor& images) {
        return at::upsample_bicubic2d(images, {config_.imageSize, config_.imageSize},
                                      /*align_corners=*/false);
    });
    const Tensor pixels = ((squashed + 1) / 2 - perChannel({0.48145466F, 0.4578275F, 0.40821073F})) /
                          perChannel({0.26862954F, 0.26130258F, 0.27577711F});

    const Tensor patches = patchEmbedding_(pixels).flatten(1, 2).to(at::kFloat);
    Tensor x =
        at::cat({(*classEmbedding_).expand({pictures.size(0), 1, -1}), patches}, 1) + *positionEmbedding_;
    x = preLayerNorm_(x).to(at::kFloat);  // the residual stream stays in fp32 under autocast
    for (const ClipEncoderLayer& layer : layers_) x = layer(x);
    return x;
}

}  // namespace reelsmith
