#include "trainer/models/wan/autoencoder_kl_wan.h"

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/cpu/fused.h"
#include "trainer/ops/no_autocast_guard.h"

namespace reelsmith {
namespace {

using Memory = AutoencoderKLWan::Memory;

Tensor recall(const Memory* memory, const void* layer) {
    return memory != nullptr && memory->contains(layer) ? memory->at(layer) : Tensor();
}

/// A copy, so that the rest of `x` can be freed.
void keepLast(Memory* memory, const void* layer, const Tensor& x, int64_t frames) {
    if (memory != nullptr) (*memory)[layer] = x.slice(1, x.size(1) - frames).clone();
}

/// Over [B,F,H,W,C]. Its weight is no operand, since that would be lent in the precision of autocast.
class Conv {
public:
    /// `kernel` has frames, height and width, or only the last two.
    Conv(const Weights& w, int64_t in, int64_t out, const Shape& kernel)
        : weight_(w.parameter("weight", withChannels(kernel, in, out),
                              Init::forFanIn(in * c10::multiply_integers(kernel)))),
          bias_(w.parameter("bias", {out}, Init::zeros())),
          pastFrames_(kernel.size() == 3 ? kernel[0] - 1 : 0),
          margin_(kernel.back() / 2) {}

    /// Keeps the size, and sees no later frame.
    Tensor operator()(const Tensor& x, Memory* memory = nullptr) const {
        if (pastFrames_ == 0) return strided(x, {1, 1, 1}, margin_);
        const Tensor past = recall(memory, this);
        const Tensor extended = past.defined() ? at::cat({past, x}, 1)
                                               : at::constant_pad_nd(x, {0, 0, 0, 0, 0, 0, pastFrames_, 0});
        keepLast(memory, this, extended, pastFrames_);
        return strided(extended, {1, 1, 1}, margin_);
    }

    Tensor strided(const Tensor& x, at::IntArrayRef stride, int64_t margin = 0) const {
        const Tensor& weight = *weight_;
        if (weight.dim() == 5 && weight.size(2) > 1)
            return at::conv3d(x.contiguous().movedim(4, 1), weight, *bias_, stride, {0, margin, margin})
                .movedim(1, 4);
        return applyAsNchw(x, [&](const Tensor& images) {
            return at::conv2d(images, weight.dim() == 5 ? weight.squeeze(2) : weight, *bias_, stride.slice(1),
                              margin);
        });
    }

private:
    static Shape withChannels(Shape kernel, int64_t in, int64_t out) {
        kernel.insert(kernel.begin(), {out, in});
        return kernel;
    }

    Parameter weight_;
    Parameter bias_;
    int64_t pastFrames_;
    int64_t margin_;
};

class ChannelNorm {
public:
    ChannelNorm(const Weights& w, Shape stored)
        : gamma_(w.parameter("gamma", std::move(stored), Init::ones())) {}

    Tensor operator()(const Tensor& x) const {
        constexpr double eps = 1e-24;
        const Tensor scale = (*gamma_).flatten();
        return suitsFusing(x) ? fusedRowNorm(x, scale, {}, Centring::None, eps)
                              : at::rms_norm(x, {x.size(-1)}, scale, eps);
    }

private:
    Parameter gamma_;
};

class Residual {
public:
    Residual(const Weights& w, int64_t in, int64_t out)
        : norm1_(w / "norm1", {in, 1, 1, 1}),
          conv1_(w / "conv1", in, out, {3, 3, 3}),
          norm2_(w / "norm2", {out, 1, 1, 1}),
          conv2_(w / "conv2", out, out, {3, 3, 3}) {
        if (in != out) shortcut_.emplace(w / "conv_shortcut", in, out, Shape{1, 1, 1});
        w.markBlock();
    }

    /// Memory is for inference: recomputing would find it changed.
    Tensor operator()(const Tensor& x, Memory* memory) const {
        return checkpointBlock({x}, [this, memory](const Tensors& in) {
            const Tensor branch = conv2_(at::silu(norm2_(conv1_(at::silu(norm1_(in[0])), memory))), memory);
            return branch + (shortcut_ ? (*shortcut_)(in[0]) : in[0]);
        });
    }

private:
    ChannelNorm norm1_;
    Conv conv1_;
    ChannelNorm norm2_;
    Conv conv2_;
    std::optional<Conv> shortcut_;
};

/// With one head, over the pixels of each frame.
class FrameAttention {
public:
    FrameAttention(const Weights& w, int64_t width)
        : norm_(w / "norm", {width, 1, 1}),
          in_(w / "to_qkv", width, 3 * width, {1, 1}),
          out_(w / "proj", width, width, {1, 1}) {}

    Tensor operator()(const Tensor& x, Memory* /*memory*/) const {
        const auto parts = in_(norm_(x)).flatten(2, 3).flatten(0, 1).contiguous().chunk(3, -1);
        return x + out_(attend(parts[0], parts[1], parts[2], x.size(-1)).reshape_as(x));
    }

private:
    ChannelNorm norm_;
    Conv in_;
    Conv out_;
};

// A video's first frame passes both changes of rate as it is.

class Halving {
public:
    Halving(const Weights& w, int64_t width, bool halvesTime)
        : space_(w / "resample.1", width, width, {3, 3}) {
        if (halvesTime) time_.emplace(w / "time_conv", width, width, Shape{3, 1, 1});
    }

    Tensor operator()(const Tensor& x, Memory* memory) const {
        Tensor y = space_.strided(at::constant_pad_nd(x, {0, 0, 0, 1, 0, 1}), {1, 2, 2});
        if (!time_) return y;
        const Tensor past = recall(memory, this);
        keepLast(memory, this, y, 1);
        if (past.defined()) return time_->strided(at::cat({past, y}, 1), {2, 1, 1});
        return y.size(1) == 1 ? y : at::cat({y.slice(1, 0, 1), time_->strided(y, {2, 1, 1})}, 1);
    }

private:
    Conv space_;
    std::optional<Conv> time_;
};

class Doubling {
public:
    Doubling(const Weights& w, int64_t width, bool doublesTime)
        : space_(w / "resample.1", width, width / 2, {3, 3}) {
        if (doublesTime) time_.emplace(w / "time_conv", width, 2 * width, Shape{3, 1, 1});
    }

    Tensor operator()(const Tensor& x, Memory* memory) const {
        return space_(applyAsNchw(time_ ? doubled(x, memory) : x, [](const Tensor& images) {
            return at::upsample_nearest2d(images, {2 * images.size(2), 2 * images.size(3)});
        }));
    }

private:
    Tensor doubled(const Tensor& x, Memory* memory) const {
        const auto twice = [&](const Tensor& frames) {
            return (*time_)(frames, memory).unflatten(4, {2, -1}).movedim(4, 2).flatten(1, 2);
        };
        if (memory != nullptr && !memory->try_emplace(this).second) return twice(x);
        return x.size(1) == 1 ? x : at::cat({x.slice(1, 0, 1), twice(x.slice(1, 1))}, 1);
    }

    Conv space_;
    std::optional<Conv> time_;
};

template <typename Layers>
void addMiddle(Layers& layers, const Weights& w, int64_t width) {
    layers.emplace_back(Residual(w / "resnets.0", width, width));
    layers.emplace_back(FrameAttention(w / "attentions.0", width));
    layers.emplace_back(Residual(w / "resnets.1", width, width));
}

template <typename Layers>
void addHead(Layers& layers, const Weights& w, int64_t width, int64_t out) {
    layers.emplace_back([norm = ChannelNorm(w / "norm_out", {width, 1, 1, 1})](const Tensor& x, Memory*) {
        return at::silu(norm(x));
    });
    layers.emplace_back(Conv(w / "conv_out", width, out, {3, 3, 3}));
}

}  // namespace

AutoencoderKLWan::AutoencoderKLWan(const Weights& w, const WanVaeConfig& config) {
    const int64_t levels = std::ssize(config.multipliers);
    const int64_t channels = config.latentChannels;
    int64_t width = config.baseWidth;

    encoder_.emplace_back(Conv(w / "encoder.conv_in", 3, width, {3, 3, 3}));
    for (int64_t level = 0, index = 0; level < levels; ++level) {
        const Weights blocks = w / "encoder.down_blocks";
        const int64_t out = config.baseWidth * config.multipliers[level];
        for (int64_t i = 0; i < config.blocksPerLevel; ++i)
            encoder_.emplace_back(Residual(blocks / index++, std::exchange(width, out), out));
        if (level + 1 < levels)
            encoder_.emplace_back(Halving(blocks / index++, width, config.halvesTime[level]));
    }
    addMiddle(encoder_, w / "encoder.mid_block", width);
    addHead(encoder_, w / "encoder", width, 2 * channels);
    encoder_.emplace_back(Conv(w / "quant_conv", 2 * channels, 2 * channels, {1, 1, 1}));

    decoder_.emplace_back(Conv(w / "post_quant_conv", channels, channels, {1, 1, 1}));
    decoder_.emplace_back(Conv(w / "decoder.conv_in", channels, width, {3, 3, 3}));
    addMiddle(decoder_, w / "decoder.mid_block", width);
    for (int64_t level = levels - 1; level >= 0; --level) {
        const Weights block = w / "decoder.up_blocks" / (levels - 1 - level);
        const int64_t out = config.baseWidth * config.multipliers[level];
        for (int64_t i = 0; i <= config.blocksPerLevel; ++i)
            decoder_.emplace_back(Residual(block / "resnets" / i, std::exchange(width, out), out));
        if (level == 0) break;
        decoder_.emplace_back(Doubling(block / "upsamplers.0", width, config.halvesTime[level - 1]));
        width /= 2;
    }
    addHead(decoder_, w / "decoder", width, 3);
}

DiagonalGaussianDistribution AutoencoderKLWan::encode(const Tensor& pixels, Memory* memory) const {
    const NoAutocastGuard exact;
    Tensor x = pixels.to(at::kFloat);
    for (const Layer& layer : encoder_) x = layer(x, memory);
    const auto halves = x.chunk(2, -1);
    return {halves[0], halves[1].clamp(-30, 20)};
}

Tensor AutoencoderKLWan::decode(const Tensor& latents, Memory* memory) const {
    const NoAutocastGuard exact;
    Tensor x = latents.to(at::kFloat);
    for (const Layer& layer : decoder_) x = layer(x, memory);
    return x;
}

}  // namespace reelsmith
