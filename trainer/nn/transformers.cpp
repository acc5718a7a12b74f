#include "trainer/nn/transformers.h"

namespace reelsmith {

Transformer2DModel::Transformer2DModel(const Weights& w, int64_t channels, int64_t groups,
                                       const Attention::Options& inner, bool useLinearProjection)
    : norm_(w / "norm", channels, {.groups = groups, .eps = 1e-6}),
      projIn_(w / "proj_in", channels, inner.width, {.asConvolution = !useLinearProjection}),
      block_(w / "transformer_blocks" / 0, inner),
      projOut_(w / "proj_out", inner.width, channels,
               {.initMode = InitMode::Zero, .asConvolution = !useLinearProjection}) {
    w.markBlock();
}

Tensor Transformer2DModel::operator()(const Tensor& clip, const Tensor& text, const Tensor& image,
                                      const Tensor& reference) const {
    return checkpointBlock({clip, text, image, reference}, [this](const Tensors& in) {
        const auto asTokens = [](const Tensor& x) { return x.flatten(2, 3).flatten(0, 1); };  // [B*F,H*W,C]
        const Tensor tokens = projIn_(norm_(in[0]).then(asTokens));
        return in[0] + projOut_(block_(tokens, in[1], in[2], in[3])).reshape_as(in[0]);
    });
}

Tensor Transformer2DModel::referenceFeatures(const Tensor& picture) const {
    return checkpointBlock({picture}, [this](const Tensors& in) {
        return block_.selfAttentionInput(projIn_(norm_(in[0]).value().flatten(1, 3)));
    });
}

TransformerTemporalModel::TransformerTemporalModel(const Weights& w, int64_t channels, int64_t groups,
                                                   const Attention::Options& inner)
    : norm_(w / "norm", channels, {.groups = groups, .eps = 1e-6, .pooled = true}),
      projIn_(w / "proj_in", channels, inner.width),
      block_(w / "transformer_blocks" / 0, inner),
      projOut_(w / "proj_out", inner.width, channels, {.initMode = InitMode::Zero}) {
    w.markBlock();
}

Tensor TransformerTemporalModel::operator()(const Tensor& clip) const {
    return checkpointBlock({clip}, [this](const Tensors& in) {
        const Tensor tokens = projIn_(norm_(in[0]));
        return in[0] + projOut_(block_(tokens));
    });
}

}  // namespace reelsmith
