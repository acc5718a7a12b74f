#include "trainer/models/sana/transformer.h"

#include <ATen/core/grad_mode.h>

#include "trainer/ops/no_autocast_guard.h"

namespace reelsmith {
namespace {

using Trace = SanaTransformer::Trace;

std::vector<Trace> joined(const std::vector<Trace>& earlier, std::vector<Trace> later) {
    for (size_t i = 0; i < earlier.size(); ++i) {
        later[i].products = later[i].products + earlier[i].products;
        later[i].keys = later[i].keys + earlier[i].keys;
    }
    return later;
}

}  // namespace

void SanaTransformer::Past::add(int64_t frames, std::vector<Trace> traces) {
    frames_ += frames;
    if (mostChunks_ == 0) {
        total_ = joined(total_, std::move(traces));
        return;
    }
    if (!recent_.empty()) {
        for (Trace& trace : recent_.back()) trace.lastFrame.reset();
    }
    recent_.push_back(std::move(traces));
    if (std::ssize(recent_) > mostChunks_) recent_.pop_front();
    total_.clear();
    for (const std::vector<Trace>& chunk : recent_) total_ = joined(total_, chunk);
}

int64_t SanaTransformer::Past::bytes() const {
    size_t sum = 0;
    const auto count = [&](const std::vector<Trace>& traces) {
        for (const Trace& trace : traces) {
            for (const Tensor& tensor : {trace.products, trace.keys, trace.lastFrame})
                sum += tensor.defined() ? tensor.storage().nbytes() : 0;
        }
    };
    count(total_);
    std::ranges::for_each(recent_, count);
    return static_cast<int64_t>(sum);
}

SanaTransformer::Block::Block(const Weights& w, const TransformerSizes& sizes)
    : table_(w.parameter("scale_shift_table", {6, sizes.width}, Init::forFanIn(sizes.width))),
      own_(w / "attn1", {sizes.width, sizes.headSize, /*qkvBias=*/false, /*eps=*/1e-5}),
      toText_(w / "attn2", {sizes.width, sizes.headSize, /*qkvBias=*/true, /*eps=*/1e-6}),
      expand_(w / "ff.conv_inverted", sizes.width, 2 * sizes.hidden, {.asConvolution = true}),
      depthWeight_(w.parameter("ff.conv_depth.weight", {2 * sizes.hidden, 1, 3, 3}, Init::forFanIn(9))),
      depthBias_(w.parameter("ff.conv_depth.bias", {2 * sizes.hidden}, Init::zeros())),
      contract_(w / "ff.conv_point", sizes.hidden, sizes.width, {.bias = false, .asConvolution = true}),
      temporalWeight_(
          w.matmulWeight("ff.conv_temp.weight", {sizes.width, sizes.width, 3, 1}, Init::zeros())) {}

Tensor SanaTransformer::Block::attendLinearly(const Tensor& x, const Context& context, Trace* own) const {
    const Tensor queries = at::relu(own_.queries(x));
    const Tensor keys = at::relu(own_.keys(x));
    const Tensor values = own_.values(x).to(at::kFloat);
    const Tensor mixed = [&] {
        const NoAutocastGuard exact;  // the sums run over tens of thousands of tokens
        Tensor products = rotated(keys, context.turns).permute({0, 2, 3, 1}).matmul(values.transpose(1, 2));
        Tensor keySum = keys.sum(1).unsqueeze(3);
        if (own != nullptr) *own = {products, keySum};
        if (context.past.products.defined()) {
            products = products + context.past.products;
            keySum = keySum + context.past.keys;
        }
        const Tensor weights =
            queries.transpose(1, 2).matmul(keySum) + 1e-8;  // not rotated, so never negative
        return rotated(queries, context.turns).transpose(1, 2).matmul(products) / weights;
    }();
    return own_.out(mixed.transpose(1, 2), x);
}

Tensor SanaTransformer::Block::feedForward(const Tensor& x, const Tensor& frameBefore, Trace* own) const {
    const auto convolve = [&](const Tensor& wide) {
        return applyAsNchw(wide, [&](const Tensor& images) {
            return at::conv2d(images, *depthWeight_, *depthBias_, 1, 1, 1, /*groups=*/images.size(1));
        });
    };
    const auto halves = rematerialize([wide = expand_(x)] { return at::silu(wide); }, convolve).chunk(2, -1);
    const Tensor y =
        rematerialize([halves] { return halves[0] * at::silu(halves[1]); }, std::cref(contract_));
    if (own != nullptr) own->lastFrame = y.slice(1, -1).clone();

    const Tensor frames = frameBefore.defined() ? at::cat({frameBefore, y}, 1) : y;
    const Tensor change = applyAsNchw(frames.flatten(2, 3), [&](const Tensor& sheets) {
        return at::conv2d(sheets, *temporalWeight_, {}, 1, at::IntArrayRef{1, 0});
    });
    return y + change.slice(1, -y.size(1)).reshape_as(y);
}

Tensor SanaTransformer::Block::operator()(Tensor x, const Context& context, Trace* own) const {
    const Modulation modulation(*table_, context.time);
    const Tensor mixed = attendLinearly(narrowed(modulation.into(Modulation::Attention, x)), context, own);
    x = modulation.outOf(Modulation::Attention, x, mixed);
    x = x + toText_.toText(x, context.text, context.mask, context.switchFrame);
    const Tensor change =
        feedForward(modulation.into(Modulation::FeedForward, x), context.past.lastFrame, own);
    return modulation.outOf(Modulation::FeedForward, x, change);
}

SanaTransformer::SanaTransformer(const Weights& root, const TransformerSizes& sizes)
    : headSize_(sizes.headSize),
      patches_(root / "patch_embedding", sizes.channels, sizes.width),
      time_(root / "time_embed.emb.timestep_embedder", TransformerSizes::codeWidth, sizes.width),
      timeToBlocks_(root / "time_embed.linear", sizes.width, 6 * sizes.width),
      text_(root / "caption_projection", sizes.textWidth, sizes.width),
      textNorm_(root / "caption_norm", sizes.width, /*eps=*/1e-5),
      blocks_(makeBlocks<Block>(root / "transformer_blocks", sizes.layers, sizes)),
      head_(root, sizes.width, sizes.channels, {2, sizes.width}) {}

Tensor SanaTransformer::throughBlocks(const Tensor& latents, const Tensor& time, const Prompts& prompts,
                                      const Past& past, std::vector<Trace>* traces) const {
    Tensor x = patches_(latents);
    const Tensor forBlocks = timeToBlocks_(at::silu(time));
    const Tensor text = textNorm_(text_(prompts.text));
    const Tensor mask = (prompts.text != 0).any(-1);
    const Tensor turns = rotaryTurns(past.frames(), x.sizes().slice(1, 3), headSize_, x.device());
    const int64_t switchFrame = prompts.switchFrame - past.frames();
    for (size_t i = 0; i < blocks_.size(); ++i) {
        Trace* own = traces == nullptr ? nullptr : &traces->at(i);
        const Trace before = past.total_.empty() ? Trace() : past.total_[i];
        x = checkpointBlock({x, forBlocks, text}, [=, &block = blocks_[i]](const Tensors& in) {
            return block(in[0], {in[1], in[2], mask, turns, before, switchFrame}, own);
        });
    }
    return x;
}

// The published model has only seen whole timesteps.
Tensor SanaTransformer::operator()(const Tensor& noisy, const Tensor& timesteps, const Prompts& prompts,
                                   const Past& past) const {
    const Tensor time = time_(timesteps.trunc());
    return head_(throughBlocks(noisy, time, prompts, past, nullptr), time);
}

void SanaTransformer::remember(const Tensor& chunk, const Tensor& timesteps, const Prompts& prompts,
                               Past& past) const {
    const at::NoGradGuard noGrad;
    std::vector<Trace> traces(blocks_.size());
    throughBlocks(chunk, time_(timesteps.trunc()), prompts, past, &traces);
    past.add(chunk.size(1), std::move(traces));
}

}  // namespace reelsmith
