#include "trainer/models/sana/transformer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/models/spec/family_spec.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/no_autocast_guard.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

Tensor SanaLinearAttention::operator()(const Tensor& hiddenStates, const Tensor& rotaryEmb,
                                       const SanaBlockState& past, SanaBlockState* state) const {
    const Tensors qkv = projectAll(hiddenStates);
    const Tensor queries = at::relu(splitHeads(normQ_(qkv[0])));
    const Tensor keys = at::relu(splitHeads(normK_(qkv[1])));
    const Tensor values = splitHeads(qkv[2]).to(at::kFloat);
    const Tensor attended = [&] {
        const NoAutocastGuard fp32;  // the sums run over tens of thousands of tokens
        Tensor kvSum = ops::applyRope(keys, rotaryEmb).permute({0, 2, 3, 1}).matmul(values.transpose(1, 2));
        Tensor keySum = keys.sum(1).unsqueeze(3);
        if (state != nullptr) *state = {kvSum, keySum};
        if (past.kvSum.defined()) {
            kvSum = kvSum + past.kvSum;
            keySum = keySum + past.keySum;
        }
        const Tensor normalizer = queries.transpose(1, 2).matmul(keySum) + 1e-8;  // without RoPE, so positive
        return ops::applyRope(queries, rotaryEmb).transpose(1, 2).matmul(kvSum) / normalizer;
    }();
    return toOut_(attended.transpose(1, 2).reshape_as(hiddenStates));
}

GLUMBTempConv::GLUMBTempConv(const Weights& w, int64_t width, int64_t innerWidth)
    : convInverted_(w / "conv_inverted", width, 2 * innerWidth, {.asConvolution = true}),
      convDepth_(w / "conv_depth", 2 * innerWidth, 2 * innerWidth,
                 {.groups = 2 * innerWidth, .keepInFp32 = true}),
      convPoint_(w / "conv_point", innerWidth, width, {.bias = false, .asConvolution = true}),
      convTemp_(w.matmulWeight("conv_temp.weight", {width, width, 3, 1}, Init::zeros())) {}

Tensor GLUMBTempConv::operator()(const Tensor& hiddenStates, const SanaBlockState& past,
                                 SanaBlockState* state) const {
    const Tensors halves = convDepth_(DeferredTensor([inverted = convInverted_(hiddenStates)] {
                               return at::silu(inverted);
                           })).chunk(2, -1);
    const Tensor x = convPoint_(DeferredTensor([halves] { return halves[0] * at::silu(halves[1]); }));
    if (state != nullptr) state->lastFrame = x.slice(1, -1).clone();

    const Tensor frames = past.lastFrame.defined() ? at::cat({past.lastFrame, x}, 1) : x;
    const Tensor temporal = ops::temporalConv(frames, (*convTemp_).unsqueeze(-1), /*bias=*/{});
    return x + temporal.slice(1, -x.size(1));
}

SanaVideoTransformerBlock::SanaVideoTransformerBlock(const Weights& w, const TransformerSizes& sizes)
    : scaleShiftTable_(w.parameter("scale_shift_table", {6, sizes.width}, Init::forFanIn(sizes.width))),
      norm1_(SanaVideoTransformer3DModel::normEps),
      attn1_(w / "attn1", {sizes.width, sizes.headSize, /*qkvBias=*/false, /*eps=*/1e-5}),
      attn2_(w / "attn2", {sizes.width, sizes.headSize, /*qkvBias=*/true, /*eps=*/1e-6}),
      norm2_(SanaVideoTransformer3DModel::normEps),
      ff_(w / "ff", sizes.width, sizes.ffnWidth) {}

Tensor SanaVideoTransformerBlock::operator()(Tensor hiddenStates, const EncoderStates& encoderHiddenStates,
                                             const Tensor& timestep, const Tensor& rotaryEmb,
                                             const SanaBlockState& past, SanaBlockState* state) const {
    const auto [shiftMsa, scaleMsa, gateMsa, shiftMlp, scaleMlp, gateMlp] =
        modulationRows<6>(*scaleShiftTable_, timestep);

    // Self-attention. Its input is cast once, or autocast would save a copy for each of three projections.
    const Tensor attnOutput =
        attn1_(ops::toAutocastDtype(norm1_(hiddenStates, shiftMsa, scaleMsa)), rotaryEmb, past, state);
    hiddenStates = ops::gatedResidual(hiddenStates, attnOutput, gateMsa);

    // Cross-attention
    hiddenStates = hiddenStates + attn2_(hiddenStates, encoderHiddenStates);

    // Feed-forward
    const Tensor ffOutput = ff_(norm2_(hiddenStates, shiftMlp, scaleMlp), past, state);
    return ops::gatedResidual(hiddenStates, ffOutput, gateMlp);
}

SanaVideoTransformer3DModel::SanaVideoTransformer3DModel(const Weights& root, const TransformerSizes& sizes)
    : headSize_(sizes.headSize),
      patchEmbedding_(root / "patch_embedding", {sizes.latentChannels, sizes.width, sana::spec().patchSize}),
      timestepEmbedder_(root / "time_embed.emb.timestep_embedder", /*inChannels=*/256, sizes.width),
      timeEmbedLinear_(root / "time_embed.linear", sizes.width, 6 * sizes.width),
      captionProjection_(root / "caption_projection", sizes.textWidth, sizes.width),
      captionNorm_(root / "caption_norm", sizes.width, /*eps=*/1e-5),
      transformerBlocks_(
          makeBlocks<SanaVideoTransformerBlock>(root / "transformer_blocks", sizes.layers, sizes)),
      finalLayer_(root, {sizes.latentChannels, sizes.width, sana::spec().patchSize}, {2, sizes.width},
                  normEps) {}

// The published model has only seen whole timesteps.
Tensor SanaVideoTransformer3DModel::embedTime(const Tensor& timesteps) const {
    return embedTimesteps(timestepEmbedder_, timesteps.trunc());
}

Tensor SanaVideoTransformer3DModel::runBlocks(const Tensor& latents, const Tensor& embeddedTimestep,
                                              const Conditioning& conditioning, const SanaKvCache& cache,
                                              std::vector<SanaBlockState>* states) const {
    Tensor hiddenStates = patchEmbedding_(latents);
    const Tensor timestep = timeEmbedLinear_(at::silu(embeddedTimestep)).unflatten(2, {6, -1});
    const Tensor encoderHiddenStates = captionNorm_(captionProjection_(conditioning.text));
    const Tensor mask =
        conditioning.textMask.defined() ? conditioning.textMask : (conditioning.text != 0).any(-1);
    const Tensor rotaryEmb =
        ropeFrequencies(cache.frames(), hiddenStates.sizes().slice(1, 3), headSize_, latents.device());
    const int64_t switchFrame = conditioning.switchFrame - cache.frames();
    for (size_t i = 0; i < transformerBlocks_.size(); ++i) {
        SanaBlockState* state = states == nullptr ? nullptr : &states->at(i);
        hiddenStates = checkpointBlock(
            {hiddenStates, encoderHiddenStates, timestep},
            [=, &block = transformerBlocks_[i], past = cache.ofBlock(i)](const Tensors& inputs) {
                const EncoderStates text{inputs[1], mask, switchFrame};
                return block(inputs[0], text, /*timestep=*/inputs[2], rotaryEmb, past, state);
            });
    }
    return hiddenStates;
}

Tensor SanaVideoTransformer3DModel::operator()(const Tensor& chunk, const Tensor& timesteps,
                                               const Conditioning& conditioning,
                                               const SanaKvCache& cache) const {
    const Tensor embeddedTimestep = embedTime(timesteps);
    return finalLayer_(runBlocks(chunk, embeddedTimestep, conditioning, cache, nullptr), embeddedTimestep);
}

void SanaVideoTransformer3DModel::updateCache(const Tensor& chunk, const Tensor& timesteps,
                                              const Conditioning& conditioning, SanaKvCache& cache) const {
    const at::NoGradGuard noGrad;
    std::vector<SanaBlockState> states(transformerBlocks_.size());
    runBlocks(chunk, embedTime(timesteps), conditioning, cache, &states);
    cache.append(chunk.size(1), std::move(states));
}

}  // namespace reelsmith
