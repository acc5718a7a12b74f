#include "trainer/models/wan/transformer.h"

#include "trainer/nn/attention.h"
#include "trainer/ops/cpu/fused.h"

namespace reelsmith {
namespace {

constexpr double wanEps = 1e-6;

}  // namespace

WanTransformer::Block::Block(const Weights& w, const TransformerSizes& sizes)
    : table_(w.parameter("scale_shift_table", {1, 6, sizes.width}, Init::forFanIn(sizes.width))),
      own_(w / "attn1", {sizes.width, sizes.headSize, /*qkvBias=*/true, wanEps}),
      textNorm_(w / "norm2", sizes.width, wanEps),
      toText_(w / "attn2", {sizes.width, sizes.headSize, /*qkvBias=*/true, wanEps}),
      expand_(w / "ffn.net.0.proj", sizes.width, sizes.hidden),
      contract_(w / "ffn.net.2", sizes.hidden, sizes.width) {}

Tensor WanTransformer::Block::operator()(Tensor x, const Tensor& time, const Tensor& text,
                                         const Tensor& turns, int64_t switchFrame) const {
    const Modulation modulation(*table_, time);
    const auto attendToItself = [&](const Tensor& y) {
        return attend(narrowed(rotated(own_.queries(y), turns)), narrowed(rotated(own_.keys(y), turns)),
                      own_.values(y), 2 * turns.size(-1));
    };
    const Tensor mixed =
        rematerialize([=] { return narrowed(modulation.into(Modulation::Attention, x)); }, attendToItself);
    x = modulation.outOf(Modulation::Attention, x, own_.out(mixed, x));
    x = x +
        afterNorm(textNorm_, x, [&](const Tensor& y) { return toText_.toText(y, text, {}, switchFrame); });
    const Tensor hidden =
        rematerialize([=] { return modulation.into(Modulation::FeedForward, x); }, std::cref(expand_));
    const auto activate = [hidden] {
        return suitsFusing(hidden) ? fusedTanhGelu(hidden) : at::gelu(hidden, "tanh");
    };
    return modulation.outOf(Modulation::FeedForward, x, rematerialize(activate, std::cref(contract_)));
}

WanTransformer::WanTransformer(const Weights& root, const TransformerSizes& sizes)
    : headSize_(sizes.headSize),
      patches_(root / "patch_embedding", sizes.channels, sizes.width),
      time_(root / "condition_embedder.time_embedder", TransformerSizes::codeWidth, sizes.width),
      timeToBlocks_(root / "condition_embedder.time_proj", sizes.width, 6 * sizes.width),
      text_(root / "condition_embedder.text_embedder", sizes.textWidth, sizes.width),
      blocks_(makeBlocks<Block>(root / "blocks", sizes.layers, sizes)),
      head_(root, sizes.width, sizes.channels, {1, 2, sizes.width}) {}

Tensor WanTransformer::operator()(const Tensor& noisy, const Tensor& timesteps,
                                  const Prompts& prompts) const {
    Tensor x = patches_(noisy);
    const Tensor time = time_(timesteps);
    const Tensor forBlocks = timeToBlocks_(at::silu(time));
    const Tensor text = text_(prompts.text);  // padding is attended to, as the model was trained
    const Tensor turns = rotaryTurns(0, x.sizes().slice(1, 3), headSize_, x.device());
    for (const Block& block : blocks_) {
        x = checkpointBlock({x, forBlocks, text, turns},
                            [&block, switchFrame = prompts.switchFrame](const Tensors& in) {
                                return block(in[0], in[1], in[2], in[3], switchFrame);
                            });
    }
    return head_(x, time);
}

}  // namespace reelsmith
