#include "trainer/models/wan/transformer.h"

#include "trainer/models/spec/family_spec.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"

namespace reelsmith {
namespace {

QkNormAttention::Options attentionOptionsOf(const WanTransformerConfig& config) {
    return {config.sizes.width, config.sizes.headSize, /*qkvBias=*/true, WanTransformerConfig::eps};
}

}  // namespace

Tensor WanAttention::operator()(const DeferredTensor& hiddenStates, const Tensor& rotaryEmb) const {
    return toOut_(hiddenStates.consume([&](const Tensor& x) {
        Tensors qkv = projectAll(x);
        qkv[0] = normQ_.qkNorm(qkv[0], rotaryEmb);
        qkv[1] = normK_.qkNorm(qkv[1], rotaryEmb);
        return ops::attention(splitHeads(qkv[0]), splitHeads(qkv[1]), splitHeads(qkv[2]), headSize_)
            .reshape_as(x);
    }));
}

WanTransformerBlock::WanTransformerBlock(const Weights& w, const WanTransformerConfig& config)
    : scaleShiftTable_(
          w.parameter("scale_shift_table", {1, 6, config.sizes.width}, Init::forFanIn(config.sizes.width))),
      norm1_(WanTransformerConfig::eps),
      attn1_(w / "attn1", attentionOptionsOf(config)),
      norm2_(w / "norm2", config.sizes.width, WanTransformerConfig::eps),
      attn2_(w / "attn2", attentionOptionsOf(config), /*attendsToImage=*/config.imageDim > 0),
      norm3_(WanTransformerConfig::eps),
      ffn_(w / "ffn", config.sizes.width, config.sizes.ffnWidth) {}

Tensor WanTransformerBlock::operator()(const Tensor& hiddenStates, const EncoderStates& encoderHiddenStates,
                                       const Tensor& temb, const Tensor& rotaryEmb) const {
    const auto [shiftMsa, scaleMsa, gateMsa, cShiftMsa, cScaleMsa, cGateMsa] =
        modulationRows<6>(*scaleShiftTable_, temb);

    ResidualStream x(hiddenStates);
    x.add(attn1_(norm1_(x, shiftMsa, scaleMsa), rotaryEmb), gateMsa);
    x.add(attn2_(norm2_(x), encoderHiddenStates));
    return ffn_.finish(x, norm3_(x, cShiftMsa, cScaleMsa), cGateMsa);
}

WanImageEmbedding::WanImageEmbedding(const Weights& w, const WanTransformerConfig& config)
    : norm1_(w / "norm1", config.imageDim),
      ffNet0Proj_(w / "ff.net.0.proj", config.imageDim, config.imageDim),
      ffNet2_(w / "ff.net.2", config.imageDim, config.sizes.width),
      norm2_(w / "norm2", config.sizes.width) {
    if (config.takesLastFrame())
        posEmbed_ = w.parameter("pos_embed", {1, config.posEmbedSeqLen, config.imageDim}, Init::zeros());
}

Tensor WanImageEmbedding::operator()(const Tensor& imageEmbeds) const {
    const Tensor x = posEmbed_ ? imageEmbeds + **posEmbed_ : imageEmbeds;
    return norm2_(ffNet2_(at::gelu(ffNet0Proj_(norm1_(x)))));
}

WanTransformer3DModel::WanTransformer3DModel(const Weights& root, const WanTransformerConfig& config)
    : headSize_(config.sizes.headSize),
      takesCondition_(config.takesCondition),
      patchEmbedding_(root / "patch_embedding",
                      {config.inChannels(), config.sizes.width, wan::spec().patchSize}),
      timeEmbedder_(root / "condition_embedder.time_embedder", WanTransformerConfig::freqDim,
                    config.sizes.width),
      timeProj_(root / "condition_embedder.time_proj", config.sizes.width, 6 * config.sizes.width),
      textEmbedder_(root / "condition_embedder.text_embedder", config.sizes.textWidth, config.sizes.width),
      imageEmbedder_(config.imageDim > 0 ? std::make_optional<WanImageEmbedding>(
                                               root / "condition_embedder.image_embedder", config)
                                         : std::nullopt),
      blocks_(makeBlocks<WanTransformerBlock>(root / "blocks", config.sizes.layers, config)),
      finalLayer_(root, {config.sizes.latentChannels, config.sizes.width, wan::spec().patchSize},
                  {1, 2, config.sizes.width}, WanTransformerConfig::eps) {}

Tensor WanTransformer3DModel::operator()(const Tensor& latents, const Tensor& timesteps,
                                         const Conditioning& conditioning) const {
    Tensor hiddenStates = ops::toResidualDtype(patchEmbedding_(
        takesCondition_ ? at::cat({latents, conditioning.image.at(conditionName)}, -1) : latents));
    const Tensor temb = embedTimesteps(timeEmbedder_, timesteps);
    const Tensor timestepProj = timeProj_(at::silu(temb)).unflatten(2, {6, -1});
    const Tensor encoderHiddenStates = textEmbedder_(conditioning.text);
    const Tensor rotaryEmb =
        ropeFrequencies(0, hiddenStates.sizes().slice(1, 3), headSize_, latents.device());
    const Tensor image =
        imageEmbedder_ ? (*imageEmbedder_)(conditioning.image.at(imageEmbedsName)) : Tensor();
    for (const WanTransformerBlock& block : blocks_) {
        const auto forward = [&block, mask = conditioning.textMask,
                              switchFrame = conditioning.switchFrame](const Tensors& inputs) {
            const EncoderStates states{inputs[1], mask, switchFrame, /*image=*/inputs[4]};
            return block(inputs[0], states, /*temb=*/inputs[2], /*rotaryEmb=*/inputs[3]);
        };
        hiddenStates =
            checkpointBlock({hiddenStates, encoderHiddenStates, timestepProj, rotaryEmb, image}, forward);
    }
    return finalLayer_(hiddenStates, temb);
}

}  // namespace reelsmith
