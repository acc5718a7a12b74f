#pragma once

// Activations keep their channels last throughout: images are [N,H,W,C] and clips [B,F,H,W,C]. Spatial,
// temporal and token layers are then all views of the same memory, with no copy between them.

#include "trainer/weights/weights.h"

namespace reelsmith {

/// Applies an ATen image operator, which wants [N,C,H,W], to [...,H,W,C]. Both ways are views.
template <typename Operator>
Tensor applyAsNchw(const Tensor& x, const Operator& apply) {
    const Tensor images = apply(x.flatten(0, -4).permute({0, 3, 1, 2}));
    return images.permute({0, 2, 3, 1}).unflatten(0, x.sizes().slice(0, x.dim() - 3));
}

/// Whether a layer starts with zero weights, so that the residual branch that it ends starts as nothing.
enum class InitMode : uint8_t { Random, Zero };

/// What differs between one forward pass and another, apart from its input.
struct DropoutArgs {
    double dropout = 0;
    std::vector<Seed> seeds;  ///< one for each sample; needed only with dropout
};

/// Each mask depends on its sample's seed and this layer's name, and not on the rest of the batch.
class Dropout {
public:
    explicit Dropout(const Weights& w) : name_(w.prefix()) {}

    Tensor operator()(const Tensor& x, const DropoutArgs& pass) const;  // [B,...]
    /// Of this layer's masks.
    std::vector<Seed> seeds(const DropoutArgs& pass) const;

private:
    std::string name_;
};

/// Has a low-rank adapter if the LoraConfig of its ParameterSet says so.
class Linear {
public:
    struct Options {
        bool bias = true;
        InitMode initMode = InitMode::Random;
        bool asConvolution = false;  ///< the weight is stored as [out,in,1,1]
        std::optional<Init> init;    ///< of the weight, in place of `initMode`
    };
    Linear(const Weights& w, int64_t in, int64_t out)
        : Linear(w, in, out, Options{true, InitMode::Random, false}) {}
    Linear(const Weights& w, int64_t in, int64_t out, Options options);

    Tensor operator()(const Tensor& x) const;  // [...,in] -> [...,out]

private:
    Parameter weight_;
    Parameter bias_;
    Parameter down_;  // the adapter's, or absent
    Parameter up_;
    const ParameterSet* adapted_ = nullptr;  // null without an adapter
    Dropout dropout_;
};

struct ConvOptions {
    int64_t kernel = 3;
    int64_t stride = 1;
    int64_t padding = kernel / 2;
    InitMode initMode = InitMode::Random;
};

/// A convolution of each image by itself.
class Conv2d {
public:
    Conv2d(const Weights& w, int64_t in, int64_t out, ConvOptions options = {});

    Tensor operator()(const Tensor& x) const;  // [...,H,W,in] -> [...,H',W',out]

private:
    Parameter weight_;
    Parameter bias_;
    ConvOptions options_;
};

/// A zero-padded convolution over three neighbouring frames at each pixel.
class TemporalConv {
public:
    TemporalConv(const Weights& w, int64_t width, InitMode initMode);

    Tensor operator()(const Tensor& clip) const;  // [B,F,H,W,C]

private:
    Parameter weight_;
    Parameter bias_;
};

struct GroupNormOptions {
    int64_t groups = 32;
    double eps = 1e-5;
    bool pooled = false;  ///< over the frames of a clip
};

class GroupNorm {
public:
    GroupNorm(const Weights& w, int64_t width, GroupNormOptions options);

    /// One of the next two, as the options say.
    Tensor operator()(const Tensor& x) const { return options_.pooled ? perClip(x) : perFrame(x); }
    Tensor perFrame(const Tensor& x) const;    // [...,H,W,C], with statistics for each image
    Tensor perClip(const Tensor& clip) const;  // [B,F,H,W,C], with statistics pooled over frames
    /// As the options say, and then through SiLU and any `dropout`.
    Tensor activated(const Tensor& x, const Dropout* dropout = nullptr, const DropoutArgs& pass = {}) const;

private:
    Parameter weight_;
    Parameter bias_;
    GroupNormOptions options_;
};

class LayerNorm {
public:
    LayerNorm(const Weights& w, int64_t width, double eps = 1e-5);

    Tensor operator()(const Tensor& x) const;  // [...,C]

private:
    Parameter weight_;
    Parameter bias_;
    double eps_;
};

/// Divides by the root of the mean square, in fp32.
class RMSNorm {
public:
    /// Gemma stores its weights `zeroCentered`.
    RMSNorm(const Weights& w, int64_t width, double eps, bool zeroCentered = false);

    Tensor operator()(const Tensor& x) const;  // [...,C]

private:
    Parameter weight_;
    double eps_;
    bool lessOne_;
};

}  // namespace reelsmith
