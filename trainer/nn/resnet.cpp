#include "trainer/nn/resnet.h"

#include <cmath>

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

ResnetBlock2D::ResnetBlock2D(const Weights& w, int64_t in, int64_t out, GroupNormOptions norm,
                             int64_t timeWidth)
    : norm1_(w / "norm1", in, norm),
      conv1_(w / "conv1", in, out),
      norm2_(w / "norm2", out, norm),
      dropout_(w),
      conv2_(w / "conv2", out, out, {.initMode = InitMode::Zero}) {
    w.markBlock();
    if (timeWidth > 0) time_.emplace(w / "time_emb_proj", timeWidth, out);
    if (in != out) shortcut_.emplace(w / "conv_shortcut", in, out, ConvOptions{.kernel = 1});
}

Tensor ResnetBlock2D::operator()(const Tensor& x, const Tensor& time, const DropoutArgs& pass) const {
    return checkpointBlock({x, time},
                           [this, pass](const Tensors& in) { return compute(in[0], in[1], pass); });
}

Tensor ResnetBlock2D::compute(const Tensor& x, const Tensor& time, const DropoutArgs& pass) const {
    Tensor y = rematerialize([this, x] { return norm1_.activated(x); }, std::cref(conv1_));
    if (time_) y = (y.flatten(1, -2) + (*time_)(time).unsqueeze(1)).reshape_as(y);
    y = rematerialize([this, y, pass] { return norm2_.activated(y, &dropout_, pass); }, std::cref(conv2_));
    return (shortcut_ ? (*shortcut_)(x) : x) + y;
}

TemporalConvLayer::TemporalConvLayer(const Weights& w, int64_t width, int64_t groups) {
    w.markBlock();
    for (int round = 1; round <= 4; ++round) {
        const Weights layers = w / ("conv" + std::to_string(round));  // numbered: norm, SiLU, (dropout,) conv
        const bool drops = round > 1;
        rounds_.push_back(
            {GroupNorm(layers / 0, width, {.groups = groups, .pooled = true}),
             drops ? std::optional(Dropout(layers)) : std::nullopt,
             TemporalConv(layers / (drops ? 3 : 2), width, round == 4 ? InitMode::Zero : InitMode::Random)});
    }
}

Tensor TemporalConvLayer::operator()(const Tensor& clip, const DropoutArgs& pass) const {
    return checkpointBlock({clip}, [this, pass](const Tensors& in) { return compute(in[0], pass); });
}

Tensor TemporalConvLayer::compute(const Tensor& clip, const DropoutArgs& pass) const {
    Tensor y = clip;
    for (const auto& round : rounds_) {
        const auto activate = [&round, y, pass] {
            return round.norm.activated(y, round.dropout ? &*round.dropout : nullptr, pass);
        };
        y = rematerialize(activate, std::cref(round.conv));
    }
    return clip + y;
}

Downsample2D::Downsample2D(const Weights& w, int64_t width, int64_t padding)
    : conv_(w / "conv", width, width, {.stride = 2, .padding = padding}), padsOneSide_(padding == 0) {}

Tensor Downsample2D::operator()(const Tensor& x) const {
    return conv_(padsOneSide_ ? at::constant_pad_nd(x, {0, 0, 0, 1, 0, 1}) : x);
}

Tensor Upsample2D::operator()(const Tensor& x, int64_t height, int64_t width) const {
    const auto enlarge = [&](const Tensor& images) {
        return at::upsample_nearest2d(images, {height, width});
    };
    return conv_(applyAsNchw(x, enlarge));
}

Tensor getTimestepEmbedding(const Tensor& timesteps, int64_t width) {
    const int64_t half = width / 2;
    const Tensor index = at::arange(half, at::dtype(at::kFloat).device(timesteps.device()));
    const Tensor angles = timesteps.to(at::kFloat).unsqueeze(1) * at::exp(index * -std::log(10000.0) / half);
    return at::cat({angles.cos(), angles.sin()}, 1);
}

TimestepEmbedding::TimestepEmbedding(const Weights& w, int64_t codeWidth, int64_t width, InitMode start)
    : codeWidth_(codeWidth),
      first_(w / "linear_1", codeWidth, width),
      second_(w / "linear_2", width, width, {.initMode = start}) {}

Tensor TimestepEmbedding::operator()(const Tensor& timesteps) const {
    return project(getTimestepEmbedding(timesteps, codeWidth_));
}

Tensor TimestepEmbedding::project(const Tensor& code) const {
    return second_(at::silu(first_(code)));
}

}  // namespace reelsmith
