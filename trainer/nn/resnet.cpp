#include "trainer/nn/resnet.h"

namespace reelsmith {

ResnetBlock2D::ResnetBlock2D(const Weights& w, int64_t in, int64_t out, GroupNormOptions norm,
                             int64_t tembChannels)
    : norm1_(w / "norm1", in, norm),
      conv1_(w / "conv1", in, out),
      norm2_(w / "norm2", out, norm, Dropout(w)),
      conv2_(w / "conv2", out, out, {.initMode = InitMode::Zero}) {
    w.markBlock();
    if (tembChannels > 0) timeEmbProj_.emplace(w / "time_emb_proj", tembChannels, out);
    if (in != out) convShortcut_.emplace(w / "conv_shortcut", in, out, ConvOptions{.kernel = 1});
}

Tensor ResnetBlock2D::operator()(const Tensor& x, const Tensor& temb, const DropoutArgs& dropout) const {
    return checkpointBlock({x, temb},
                           [this, dropout](const Tensors& in) { return forward(in[0], in[1], dropout); });
}

Tensor ResnetBlock2D::forward(const Tensor& x, const Tensor& temb, const DropoutArgs& dropout) const {
    Tensor hidden = conv1_(norm1_(x));
    if (timeEmbProj_)
        hidden = (hidden.flatten(1, -2) + (*timeEmbProj_)(temb).unsqueeze(1)).reshape_as(hidden);
    hidden = conv2_(norm2_(hidden, dropout));
    return (convShortcut_ ? (*convShortcut_)(x) : x) + hidden;
}

TemporalConvLayer::TemporalConvLayer(const Weights& w, int64_t width, int64_t groups) {
    w.markBlock();
    for (int i = 1; i <= 4; ++i) {
        const Weights sequential = w / ("conv" + std::to_string(i));  // norm, SiLU, (dropout,) conv
        const auto dropout = i > 1 ? std::optional(Dropout(sequential)) : std::nullopt;
        convs_.push_back(
            {{sequential / 0, width, {.groups = groups, .pooled = true}, dropout},
             {sequential / (dropout ? 3 : 2), width, i == 4 ? InitMode::Zero : InitMode::Random}});
    }
}

Tensor TemporalConvLayer::operator()(const Tensor& clip, const DropoutArgs& dropout) const {
    return checkpointBlock({clip}, [this, dropout](const Tensors& in) {
        Tensor hidden = in[0];
        for (const auto& [norm, conv] : convs_) hidden = conv(norm(hidden, dropout));
        return in[0] + hidden;
    });
}

Downsample2D::Downsample2D(const Weights& w, int64_t width, int64_t padding)
    : conv_(w / "conv", width, width, {.stride = 2, .padding = padding}), padsOneSide_(padding == 0) {}

Tensor Downsample2D::operator()(const Tensor& x) const {
    return conv_(padsOneSide_ ? at::constant_pad_nd(x, {0, 0, 0, 1, 0, 1}) : x);
}

Tensor Upsample2D::operator()(const Tensor& x, int64_t height, int64_t width) const {
    const auto interpolate = [&](const Tensor& images) {
        return at::upsample_nearest2d(images, {height, width});
    };
    return conv_(applyAsNchw(x, interpolate));
}

}  // namespace reelsmith
