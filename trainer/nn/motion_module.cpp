#include "trainer/nn/motion_module.h"

#include <cmath>

#include "trainer/base/errors.h"
#include "trainer/nn/checkpoint.h"

namespace reelsmith {

Tensor sinusoidalPositions(int64_t positions, int64_t width) {
    const Tensor rates = at::exp(at::arange(0, width, 2, at::kDouble) * -std::log(10000.0) / width);
    const Tensor angles = at::arange(positions, at::kDouble).unsqueeze(1) * rates;
    return at::stack({angles.sin(), angles.cos()}, 2)
        .flatten(1)
        .narrow(1, 0, width)
        .unsqueeze(0)
        .to(at::kFloat);
}

Tensor resizePositions(const Tensor& table, int64_t positions) {
    if (positions <= table.size(1)) return table.narrow(1, 0, positions);
    return at::upsample_bicubic2d(table.unsqueeze(0), {positions, table.size(2)}, /*align_corners=*/false)[0];
}

MotionModule::Block::Block(const Weights& w, int64_t width, const MotionOptions& options)
    : norm_(w / "ff_norm", width), feedForward_(w / "ff", width, 4 * width, width) {
    if (width % options.heads != 0)
        throw BadInput("{}ff_norm is {} wide, which does not divide into {} heads", w.prefix(), width,
                       options.heads);
    const int64_t positions = options.positions;
    for (const int64_t round : {0, 1}) {
        const Weights attention = w / "attention_blocks" / round;
        rounds_.push_back({LayerNorm(w / "norms" / round, width),
                           attention.buffer("pos_encoder.pe", {1, positions, width},
                                            [=] { return sinusoidalPositions(positions, width); }),
                           Attention(attention, {width, width / options.heads})});
        w.set().loader().allowResizing(attention.prefix() + "pos_encoder.pe",
                                       {.dim = 1, .mayShrink = true, .apply = resizePositions});
    }
}

Tensor MotionModule::Block::operator()(Tensor x) const {
    const int64_t frames = x.size(1);
    for (const auto& round : rounds_) {
        if (const int64_t positions = (*round.positions).size(1); frames > positions)
            throw BadInput("a clip has {} frames, and the motion modules have {} positions", frames,
                           positions);
        const auto placed = [&round, x, frames] {
            return round.norm(x) + (*round.positions).narrow(1, 0, frames).view({1, frames, 1, 1, -1});
        };
        x = x + rematerialize(placed, std::cref(round.attention));
    }
    return x + afterNorm(norm_, x, std::cref(feedForward_));
}

MotionModule::MotionModule(const Weights& module, int64_t width, int64_t groups, const MotionOptions& options)
    : norm_(module / "temporal_transformer.norm", width, {.groups = groups, .eps = 1e-6}),
      projectIn_(module / "temporal_transformer.proj_in", width, width),
      projectOut_(module / "temporal_transformer.proj_out", width, width, {.initMode = InitMode::Zero}) {
    module.markBlock();
    for (int64_t i = 0; i < options.blocks; ++i)
        blocks_.emplace_back(module / "temporal_transformer.transformer_blocks" / i, width, options);
}

Tensor MotionModule::operator()(const Tensor& clip) const {
    return checkpointBlock({clip}, [this](const Tensors& in) {
        Tensor x = rematerialize([this, y = in[0]] { return norm_.perFrame(y); }, std::cref(projectIn_));
        for (const Block& block : blocks_) x = block(x);
        return in[0] + projectOut_(x);
    });
}

}  // namespace reelsmith
