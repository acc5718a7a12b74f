#include "trainer/models/vision/resampler.h"

#include <cmath>

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

NormedMlp::NormedMlp(const Weights& w, int64_t width)
    : norm_(w / 0, width),
      expand_(w / 1, width, 4 * width, {.bias = false}),
      contract_(w / 3, 4 * width, width, {.bias = false}) {}

Resampler::Layer::Layer(const Weights& w, const Options& options)
    : featureNorm(w / 0 / "norm1", options.width),
      tokenNorm(w / 0 / "norm2", options.width),
      query(w / 0 / "to_q", options.width, options.heads * options.headSize, {.bias = false}),
      keyValue(w / 0 / "to_kv", options.width, 2 * options.heads * options.headSize, {.bias = false}),
      out(w / 0 / "to_out", options.heads * options.headSize, options.width, {.bias = false}),
      mlp(w / 1, options.width),
      headSize(options.headSize) {
    w.markBlock();
}

Tensor Resampler::Layer::operator()(const Tensor& tokens, const Tensor& features) const {
    return checkpointBlock({tokens, features}, [this](const Tensors& in) {
        const Tensor asking = tokenNorm(in[0]);
        const auto halves = keyValue(at::cat({featureNorm(in[1]), asking}, 1)).chunk(2, -1);
        const Tensor x = in[0] + out(ops::attention(query(asking), halves[0], halves[1], headSize));
        return x + mlp(x);
    });
}

Resampler::Resampler(const Weights& w, const Options& options)
    : tokens_(w.parameter("latents", {1, options.tokens, options.width},
                          {.std = 1 / std::sqrt(static_cast<double>(options.width))})),
      projectIn_(w / "proj_in", options.featureWidth, options.width),
      projectOut_(w / "proj_out", options.width, options.width),
      normOut_(w / "norm_out", options.width) {
    layers_.reserve(options.layers);
    for (int64_t i = 0; i < options.layers; ++i) layers_.emplace_back(w / "layers" / i, options);
}

Tensor Resampler::operator()(const Tensor& features) const {
    Tensor tokens = (*tokens_).repeat({features.size(0), 1, 1});
    const Tensor projected = projectIn_(features);
    for (const Layer& layer : layers_) tokens = layer(tokens, projected);
    return normOut_(projectOut_(tokens));
}

}  // namespace reelsmith
