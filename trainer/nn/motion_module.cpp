#include "trainer/nn/motion_module.h"

#include "trainer/base/errors.h"

namespace reelsmith {

MotionModule::TemporalTransformerBlock::TemporalTransformerBlock(const Weights& w, int64_t width,
                                                                 const MotionOptions& options)
    : ffNorm_(w / "ff_norm", width), ff_(w / "ff", width, 4 * width, width) {
    if (width % options.heads != 0)
        throw BadInput("{}ff_norm is {} wide, which does not divide into {} heads", w.prefix(), width,
                       options.heads);
    const int64_t positions = options.positions;
    for (const int64_t i : {0, 1}) {
        const Weights attention = w / "attention_blocks" / i;
        attentionBlocks_.push_back({{w / "norms" / i, width},
                                    attention.buffer("pos_encoder.pe", {1, positions, width},
                                                     [=] { return sinusoidalPositions(positions, width); }),
                                    Attention(attention, {width, width / options.heads})});
        w.set().loader().allowResizing(attention.prefix() + "pos_encoder.pe",
                                       {.dim = 1, .mayShrink = true, .apply = resizePositions});
    }
}

Tensor MotionModule::TemporalTransformerBlock::operator()(const Tensor& tokens) const {
    const int64_t frames = tokens.size(1);
    ResidualStream x(tokens);
    for (const AttentionBlock& block : attentionBlocks_) {
        if (const int64_t positions = (*block.pe).size(1); frames > positions)
            throw BadInput("a clip has {} frames, and the motion modules have {} positions", frames,
                           positions);
        const auto addPositions = [&block, frames](const Tensor& y) {
            return y + (*block.pe).narrow(1, 0, frames).view({1, frames, 1, 1, -1});
        };
        x.add(block.attention(block.norm(x).then(addPositions)));
    }
    x.add(ff_(ffNorm_(x)));
    return x.value();
}

MotionModule::MotionModule(const Weights& module, int64_t width, int64_t groups, const MotionOptions& options)
    : norm_(module / "temporal_transformer.norm", width, {.groups = groups, .eps = 1e-6}),
      projIn_(module / "temporal_transformer.proj_in", width, width),
      projOut_(module / "temporal_transformer.proj_out", width, width, {.initMode = InitMode::Zero}) {
    module.markBlock();
    for (int64_t i = 0; i < options.blocks; ++i)
        transformerBlocks_.emplace_back(module / "temporal_transformer.transformer_blocks" / i, width,
                                        options);
}

Tensor MotionModule::operator()(const Tensor& clip) const {
    return checkpointBlock({clip}, [this](const Tensors& in) {
        Tensor x = projIn_(norm_(in[0]));
        for (const TemporalTransformerBlock& block : transformerBlocks_) x = block(x);
        return in[0] + projOut_(x);
    });
}

}  // namespace reelsmith
