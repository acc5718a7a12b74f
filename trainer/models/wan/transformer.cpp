#include "trainer/models/wan/transformer.h"

#include "trainer/models/spec/family_spec.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

Tensor WanAttention::operator()(const DeferredTensor& hiddenStates, const Tensor& rotaryEmb) const {
    return toOut_(hiddenStates.consume([&](const Tensor& x) {
        Tensors qkv = projectAll(x);
        qkv[0] = normQ_.qkNorm(qkv[0], rotaryEmb);
        qkv[1] = normK_.qkNorm(qkv[1], rotaryEmb);
        return ops::attention(splitHeads(qkv[0]), splitHeads(qkv[1]), splitHeads(qkv[2]), headSize_)
            .reshape_as(x);
    }));
}

WanTransformerBlock::WanTransformerBlock(const Weights& w, const TransformerSizes& sizes)
    : scaleShiftTable_(w.parameter("scale_shift_table", {1, 6, sizes.width}, Init::forFanIn(sizes.width))),
      norm1_(WanTransformer3DModel::eps),
      attn1_(w / "attn1", {sizes.width, sizes.headSize, /*qkvBias=*/true, WanTransformer3DModel::eps}),
      norm2_(w / "norm2", sizes.width, WanTransformer3DModel::eps),
      attn2_(w / "attn2", {sizes.width, sizes.headSize, /*qkvBias=*/true, WanTransformer3DModel::eps}),
      norm3_(WanTransformer3DModel::eps),
      ffn_(w / "ffn", sizes.width, sizes.ffnWidth) {}

Tensor WanTransformerBlock::operator()(const Tensor& hiddenStates, const EncoderStates& encoderHiddenStates,
                                       const Tensor& temb, const Tensor& rotaryEmb) const {
    const auto [shiftMsa, scaleMsa, gateMsa, cShiftMsa, cScaleMsa, cGateMsa] =
        modulationRows<6>(*scaleShiftTable_, temb);

    ResidualStream x(hiddenStates);
    x.add(attn1_(norm1_(x, shiftMsa, scaleMsa), rotaryEmb), gateMsa);
    x.add(attn2_(norm2_(x), encoderHiddenStates));
    return ffn_.finish(x, norm3_(x, cShiftMsa, cScaleMsa), cGateMsa);
}

WanTransformer3DModel::WanTransformer3DModel(const Weights& root, const TransformerSizes& sizes)
    : headSize_(sizes.headSize),
      patchEmbedding_(root / "patch_embedding", {sizes.latentChannels, sizes.width, wan::spec().patchSize}),
      timeEmbedder_(root / "condition_embedder.time_embedder", freqDim, sizes.width),
      timeProj_(root / "condition_embedder.time_proj", sizes.width, 6 * sizes.width),
      textEmbedder_(root / "condition_embedder.text_embedder", sizes.textWidth, sizes.width),
      blocks_(makeBlocks<WanTransformerBlock>(root / "blocks", sizes.layers, sizes)),
      finalLayer_(root, {sizes.latentChannels, sizes.width, wan::spec().patchSize}, {1, 2, sizes.width},
                  eps) {}

Tensor WanTransformer3DModel::operator()(const Tensor& latents, const Tensor& timesteps,
                                         const Conditioning& conditioning) const {
    Tensor hiddenStates = ops::toResidualDtype(patchEmbedding_(latents));
    const Tensor temb = embedTimesteps(timeEmbedder_, timesteps);
    const Tensor timestepProj = timeProj_(at::silu(temb)).unflatten(2, {6, -1});
    const Tensor encoderHiddenStates = textEmbedder_(conditioning.text);
    const Tensor rotaryEmb =
        ropeFrequencies(0, hiddenStates.sizes().slice(1, 3), headSize_, latents.device());
    for (const WanTransformerBlock& block : blocks_) {
        const auto forward = [&block, mask = conditioning.textMask,
                              switchFrame = conditioning.switchFrame](const Tensors& inputs) {
            const EncoderStates text{inputs[1], mask, switchFrame};
            return block(inputs[0], text, /*temb=*/inputs[2], /*rotaryEmb=*/inputs[3]);
        };
        hiddenStates = checkpointBlock({hiddenStates, encoderHiddenStates, timestepProj, rotaryEmb}, forward);
    }
    return finalLayer_(hiddenStates, temb);
}

}  // namespace reelsmith
