#include "trainer/models/wan/autoencoder_kl_wan.h"

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/no_autocast_guard.h"
#include "trainer/ops/ops.h"

namespace reelsmith {
namespace {

using FeatureCache = AutoencoderKLWan::FeatureCache;
using WanLayers = std::vector<AutoencoderKLWan::Layer>;

Tensor cachedFrames(const FeatureCache* cache, const void* layer) {
    return cache != nullptr && cache->contains(layer) ? cache->at(layer) : Tensor();
}

/// A copy, so that the rest of `x` can be freed.
void cacheLastFrames(FeatureCache* cache, const void* layer, const Tensor& x, int64_t frames) {
    if (cache != nullptr) (*cache)[layer] = x.slice(1, x.size(1) - frames).clone();
}

/// Over [B,F,H,W,C]. Its weight is no matmulWeight(), which could be stored in autocast's precision.
class WanCausalConv3d {
public:
    /// `kernel` has frames, height and width, or only the last two.
    WanCausalConv3d(const Weights& w, int64_t in, int64_t out, const Shape& kernel)
        : weight_(w.parameter("weight", withChannels(kernel, in, out),
                              Init::forFanIn(in * c10::multiply_integers(kernel)))),
          bias_(w.parameter("bias", {out}, Init::zeros())),
          pastFrames_(kernel.size() == 3 ? kernel[0] - 1 : 0),
          padding_(kernel.back() / 2) {}

    /// Keeps the size, and sees no later frame.
    Tensor operator()(const Tensor& x, FeatureCache* cache = nullptr) const {
        if (pastFrames_ == 0) return strided(x, {1, 1, 1}, padding_);
        const Tensor past = cachedFrames(cache, this);
        const Tensor extended = past.defined() ? at::cat({past, x}, 1)
                                               : at::constant_pad_nd(x, {0, 0, 0, 0, 0, 0, pastFrames_, 0});
        cacheLastFrames(cache, this, extended, pastFrames_);
        return strided(extended, {1, 1, 1}, padding_);
    }

    Tensor strided(const Tensor& x, at::IntArrayRef stride, int64_t padding = 0) const {
        const Tensor& weight = *weight_;
        return ops::conv3d(x, weight, *bias_, stride, padding);
    }

private:
    static Shape withChannels(Shape kernel, int64_t in, int64_t out) {
        kernel.insert(kernel.begin(), {out, in});
        return kernel;
    }

    Parameter weight_;
    Parameter bias_;
    int64_t pastFrames_;
    int64_t padding_;
};

class WanRMSNorm {
public:
    WanRMSNorm(const Weights& w, Shape stored)
        : gamma_(w.parameter("gamma", std::move(stored), Init::ones())) {}

    Tensor operator()(const Tensor& x) const { return ops::rmsNorm(x, (*gamma_).flatten(), eps); }
    Tensor withSilu(const Tensor& x) const { return ops::rmsNormSilu(x, (*gamma_).flatten(), eps); }

private:
    static constexpr double eps = 1e-24;

    Parameter gamma_;
};

class WanResidualBlock {
public:
    WanResidualBlock(const Weights& w, int64_t in, int64_t out)
        : norm1_(w / "norm1", {in, 1, 1, 1}),
          conv1_(w / "conv1", in, out, {3, 3, 3}),
          norm2_(w / "norm2", {out, 1, 1, 1}),
          conv2_(w / "conv2", out, out, {3, 3, 3}) {
        if (in != out) convShortcut_.emplace(w / "conv_shortcut", in, out, Shape{1, 1, 1});
        w.markBlock();
    }

    /// A cache is only for inference: a recomputed block would find it changed.
    Tensor operator()(const Tensor& x, FeatureCache* cache) const {
        return checkpointBlock({x}, [this, cache](const Tensors& in) {
            const Tensor branch = conv2_(norm2_.withSilu(conv1_(norm1_.withSilu(in[0]), cache)), cache);
            return branch + (convShortcut_ ? (*convShortcut_)(in[0]) : in[0]);
        });
    }

private:
    WanRMSNorm norm1_;
    WanCausalConv3d conv1_;
    WanRMSNorm norm2_;
    WanCausalConv3d conv2_;
    std::optional<WanCausalConv3d> convShortcut_;
};

/// With one head, over the pixels of each frame.
class WanAttentionBlock {
public:
    WanAttentionBlock(const Weights& w, int64_t width)
        : norm_(w / "norm", {width, 1, 1}),
          toQkv_(w / "to_qkv", width, 3 * width, {1, 1}),
          proj_(w / "proj", width, width, {1, 1}) {}

    Tensor operator()(const Tensor& x, FeatureCache* /*cache*/) const {
        const auto qkv = toQkv_(norm_(x)).flatten(2, 3).flatten(0, 1).contiguous().chunk(3, -1);
        return x + proj_(ops::attention(qkv[0], qkv[1], qkv[2], x.size(-1)).reshape_as(x));
    }

private:
    WanRMSNorm norm_;
    WanCausalConv3d toQkv_;
    WanCausalConv3d proj_;
};

// Neither resampler changes the rate of a video's first frame.

class WanDownsample {
public:
    WanDownsample(const Weights& w, int64_t width, bool temporalDownsample)
        : resample_(w / "resample.1", width, width, {3, 3}) {
        if (temporalDownsample) timeConv_.emplace(w / "time_conv", width, width, Shape{3, 1, 1});
    }

    Tensor operator()(const Tensor& x, FeatureCache* cache) const {
        Tensor y = resample_.strided(at::constant_pad_nd(x, {0, 0, 0, 1, 0, 1}), {1, 2, 2});
        if (!timeConv_) return y;
        const Tensor past = cachedFrames(cache, this);
        cacheLastFrames(cache, this, y, 1);
        if (past.defined()) return timeConv_->strided(at::cat({past, y}, 1), {2, 1, 1});
        return y.size(1) == 1 ? y : at::cat({y.slice(1, 0, 1), timeConv_->strided(y, {2, 1, 1})}, 1);
    }

private:
    WanCausalConv3d resample_;
    std::optional<WanCausalConv3d> timeConv_;
};

class WanUpsample {
public:
    WanUpsample(const Weights& w, int64_t width, int64_t out, bool temporalUpsample)
        : resample_(w / "resample.1", width, out, {3, 3}) {
        if (temporalUpsample) timeConv_.emplace(w / "time_conv", width, 2 * width, Shape{3, 1, 1});
    }

    Tensor operator()(const Tensor& x, FeatureCache* cache) const {
        return resample_(applyAsNchw(timeConv_ ? upsampleTime(x, cache) : x, [](const Tensor& images) {
            return at::upsample_nearest2d(images, {2 * images.size(2), 2 * images.size(3)});
        }));
    }

private:
    Tensor upsampleTime(const Tensor& x, FeatureCache* cache) const {
        const auto twice = [&](const Tensor& frames) {
            return (*timeConv_)(frames, cache).unflatten(4, {2, -1}).movedim(4, 2).flatten(1, 2);
        };
        if (cache != nullptr && !cache->try_emplace(this).second) return twice(x);
        return x.size(1) == 1 ? x : at::cat({x.slice(1, 0, 1), twice(x.slice(1, 1))}, 1);
    }

    WanCausalConv3d resample_;
    std::optional<WanCausalConv3d> timeConv_;
};

Tensor applyWanLayers(const WanLayers& layers, Tensor x, FeatureCache* cache) {
    for (const auto& layer : layers) x = layer(x, cache);
    return x;
}

/// [B,F,H,W,C] -> [B,F/time,H/space,W/space,C,time,space,space]
Tensor foldCells(const Tensor& x, int64_t time, int64_t space) {
    return x.unflatten(3, {-1, space})
        .unflatten(2, {-1, space})
        .unflatten(1, {-1, time})
        .permute({0, 1, 3, 5, 7, 2, 4, 6});
}

/// And back.
Tensor unfoldCells(const Tensor& cells) {
    return cells.permute({0, 1, 5, 2, 6, 3, 7, 4}).flatten(5, 6).flatten(3, 4).flatten(1, 2);
}

/// `level` with diffusers' AvgDown3D around it, which folds cells into channels and averages groups of those.
AutoencoderKLWan::Layer withAvgDownShortcut(WanLayers level, int64_t time, int64_t space) {
    return [level = std::move(level), time, space](const Tensor& x, FeatureCache* cache) {
        const Tensor y = applyWanLayers(level, x, cache);
        const int64_t missing = y.size(1) * time - x.size(1);  // a video's first frame has a cell to itself
        const Tensor padded = missing == 0 ? x : at::constant_pad_nd(x, {0, 0, 0, 0, 0, 0, missing, 0});
        return y + foldCells(padded, time, space).flatten(4).unflatten(4, {y.size(4), -1}).mean(5);
    };
}

/// `level` with DupUp3D around it, which repeats each channel and unfolds them into cells.
AutoencoderKLWan::Layer withDupUpShortcut(WanLayers level, int64_t time) {
    return [level = std::move(level), time](const Tensor& x, FeatureCache* cache) {
        const Tensor y = applyWanLayers(level, x, cache);
        const int64_t repeats = y.size(4) * time * 4 / x.size(4);
        const Tensor repeated = x.unsqueeze(5).expand({-1, -1, -1, -1, -1, repeats}).flatten(4);
        const Tensor shortcut = unfoldCells(repeated.unflatten(4, {-1, time, 2, 2}));
        return y + shortcut.slice(1, shortcut.size(1) - y.size(1));  // a video's first frame is not doubled
    };
}

void addMidBlock(WanLayers& layers, const Weights& w, int64_t width) {
    layers.emplace_back(WanResidualBlock(w / "resnets.0", width, width));
    layers.emplace_back(WanAttentionBlock(w / "attentions.0", width));
    layers.emplace_back(WanResidualBlock(w / "resnets.1", width, width));
}

void addOutputLayers(WanLayers& layers, const Weights& w, int64_t width, int64_t out) {
    layers.emplace_back([norm = WanRMSNorm(w / "norm_out", {width, 1, 1, 1})](
                            const Tensor& x, FeatureCache*) { return norm.withSilu(x); });
    layers.emplace_back(WanCausalConv3d(w / "conv_out", width, out, {3, 3, 3}));
}

/// Returns the width of its output, as does the next function.
int64_t addDownBlocks(WanLayers& encoder, const Weights& w, const WanVaeConfig& config) {
    int64_t width = config.baseDim;
    for (int64_t level = 0; level < std::ssize(config.dimMult); ++level) {
        const int64_t out = config.baseDim * config.dimMult[level];
        const bool halvesSpace = level + 1 < std::ssize(config.dimMult);
        const bool halvesTime = halvesSpace && config.temporalDownsample[level];
        const int64_t first = level * (config.numResBlocks + 1);  // Wan 2.1 has one flat list
        WanLayers layers;
        for (int64_t i = 0; i < config.numResBlocks; ++i) {
            const Weights resnet = config.isResidual ? w / level / "resnets" / i : w / (first + i);
            layers.emplace_back(WanResidualBlock(resnet, std::exchange(width, out), out));
        }
        if (halvesSpace) {
            const Weights downsampler =
                config.isResidual ? w / level / "downsampler" : w / (first + config.numResBlocks);
            layers.emplace_back(WanDownsample(downsampler, width, halvesTime));
        }
        if (config.isResidual)
            layers = {withAvgDownShortcut(layers, halvesTime ? 2 : 1, halvesSpace ? 2 : 1)};
        std::ranges::move(layers, std::back_inserter(encoder));
    }
    return width;
}

int64_t addUpBlocks(WanLayers& decoder, const Weights& w, const WanVaeConfig& config) {
    const int64_t levels = std::ssize(config.dimMult);
    int64_t width = config.decoderBaseDim * config.dimMult.back();
    for (int64_t level = levels - 1; level >= 0; --level) {
        const Weights block = w / (levels - 1 - level);
        const int64_t out = config.decoderBaseDim * config.dimMult[level];
        WanLayers layers;
        for (int64_t i = 0; i <= config.numResBlocks; ++i)
            layers.emplace_back(WanResidualBlock(block / "resnets" / i, std::exchange(width, out), out));
        if (level > 0) {
            const bool doublesTime = config.temporalDownsample[level - 1];
            if (!config.isResidual) width /= 2;
            layers.emplace_back(WanUpsample(block / (config.isResidual ? "upsampler" : "upsamplers.0"), out,
                                            width, doublesTime));
            if (config.isResidual) layers = {withDupUpShortcut(layers, doublesTime ? 2 : 1)};
        }
        std::ranges::move(layers, std::back_inserter(decoder));
    }
    return width;
}

}  // namespace

AutoencoderKLWan::AutoencoderKLWan(const Weights& w, const WanVaeConfig& config)
    : patchSize_(config.patchSize) {
    const int64_t patchWidth = 3 * patchSize_ * patchSize_;
    const int64_t channels = config.zDim;

    encoder_.emplace_back(WanCausalConv3d(w / "encoder.conv_in", patchWidth, config.baseDim, {3, 3, 3}));
    int64_t width = addDownBlocks(encoder_, w / "encoder.down_blocks", config);
    addMidBlock(encoder_, w / "encoder.mid_block", width);
    addOutputLayers(encoder_, w / "encoder", width, 2 * channels);
    encoder_.emplace_back(WanCausalConv3d(w / "quant_conv", 2 * channels, 2 * channels, {1, 1, 1}));

    width = config.decoderBaseDim * config.dimMult.back();
    decoder_.emplace_back(WanCausalConv3d(w / "post_quant_conv", channels, channels, {1, 1, 1}));
    decoder_.emplace_back(WanCausalConv3d(w / "decoder.conv_in", channels, width, {3, 3, 3}));
    addMidBlock(decoder_, w / "decoder.mid_block", width);
    width = addUpBlocks(decoder_, w / "decoder.up_blocks", config);
    addOutputLayers(decoder_, w / "decoder", width, patchWidth);
}

DiagonalGaussianDistribution AutoencoderKLWan::encode(const Tensor& pixels, FeatureCache* cache) const {
    const NoAutocastGuard fp32;
    Tensor x = pixels.to(at::kFloat);
    if (patchSize_ > 1) x = foldCells(x, 1, patchSize_).transpose(6, 7).flatten(4);  // columns before rows
    x = applyWanLayers(encoder_, std::move(x), cache);
    const auto halves = x.chunk(2, -1);
    return {halves[0], halves[1].clamp(-30, 20)};
}

Tensor AutoencoderKLWan::decode(const Tensor& latents, FeatureCache* cache) const {
    const NoAutocastGuard fp32;
    Tensor x = applyWanLayers(decoder_, latents.to(at::kFloat), cache);
    if (patchSize_ > 1) x = unfoldCells(x.unflatten(4, {3, 1, patchSize_, patchSize_}).transpose(6, 7));
    return x;
}

}  // namespace reelsmith
