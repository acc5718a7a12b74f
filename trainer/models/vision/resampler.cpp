#include "trainer/models/vision/resampler.h"

#include <cmath>

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

PreNormFeedForward::PreNormFeedForward(const Weights& w, int64_t width)
    : norm_(w / 0, width),
      linear1_(w / 1, width, 4 * width, {.bias = false}),
      linear2_(w / 3, 4 * width, width, {.bias = false}) {}

Resampler::Layer::Layer(const Weights& w, const Options& options)
    : norm1(w / 0 / "norm1", options.width),
      norm2(w / 0 / "norm2", options.width),
      toQ(w / 0 / "to_q", options.width, options.heads * options.headSize, {.bias = false}),
      toKv(w / 0 / "to_kv", options.width, 2 * options.heads * options.headSize, {.bias = false}),
      toOut(w / 0 / "to_out", options.heads * options.headSize, options.width, {.bias = false}),
      ff(w / 1, options.width),
      headSize(options.headSize) {
    w.markBlock();
}

Tensor Resampler::Layer::operator()(const Tensor& tokens, const Tensor& features) const {
    return checkpointBlock({tokens, features}, [this](const Tensors& in) {
        const Tensor normed = norm2(in[0]);
        const auto keyValue = toKv(at::cat({norm1(in[1]), normed}, 1)).chunk(2, -1);
        const Tensor x = in[0] + toOut(ops::attention(toQ(normed), keyValue[0], keyValue[1], headSize));
        return x + ff(x);
    });
}

Resampler::Resampler(const Weights& w, const Options& options)
    : latents_(w.parameter("latents", {1, options.tokens, options.width},
                           {.std = 1 / std::sqrt(static_cast<double>(options.width))})),
      projIn_(w / "proj_in", options.featureWidth, options.width),
      projOut_(w / "proj_out", options.width, options.width),
      normOut_(w / "norm_out", options.width) {
    layers_.reserve(options.layers);
    for (int64_t i = 0; i < options.layers; ++i) layers_.emplace_back(w / "layers" / i, options);
}

Tensor Resampler::operator()(const Tensor& features) const {
    Tensor tokens = (*latents_).repeat({features.size(0), 1, 1});
    const Tensor projected = projIn_(features);
    for (const Layer& layer : layers_) tokens = layer(tokens, projected);
    return normOut_(projOut_(tokens));
}

}  // namespace reelsmith
