#pragma once

// Activations keep their channels last throughout: images are [N,H,W,C] and clips [B,F,H,W,C]. Spatial,
// temporal and token layers are then all views of the same memory, with no copy between them.

#include "trainer/nn/residual_stream.h"
#include "trainer/ops/layout.h"
#include "trainer/weights/weights.h"

namespace reelsmith {

/// With Zero, the residual branch that a layer ends adds nothing at first.
enum class InitMode : uint8_t { Random, Zero };

/// Dropout for one forward pass. The default is none.
struct DropoutArgs {
    double dropout = 0;       ///< the probability
    std::vector<Seed> seeds;  ///< one for each sample
};

/// Each mask depends on its sample's seed and this layer's name, and not on the rest of the batch.
class Dropout {
public:
    explicit Dropout(const Weights& w) : name_(w.prefix()) {}

    Tensor operator()(const Tensor& x, const DropoutArgs& args) const;  // [B,...]
    /// Of this layer's masks.
    std::vector<Seed> seeds(const DropoutArgs& args) const;

private:
    std::string name_;
};

/// Has a LoRA adapter if the LoraConfig of its ParameterSet says so.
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
    Tensor operator()(const DeferredTensor& x) const { return x.consume(std::cref(*this)); }

    /// Several layers of one network on one input, which is quicker than one by one.
    static Tensors applyAll(std::initializer_list<const Linear*> layers, const Tensor& x);

private:
    bool dropsOut() const;

    Parameter weight_;
    Parameter bias_;
    Parameter loraA_;  // absent without an adapter
    Parameter loraB_;
    const ParameterSet* loraOwner_ = nullptr;  // null without an adapter
    Dropout loraDropout_;
};

struct ConvOptions {
    int64_t kernel = 3;
    int64_t stride = 1;
    int64_t padding = kernel / 2;
    int64_t groups = 1;
    bool bias = true;
    InitMode initMode = InitMode::Random;
    std::optional<Init> init;  ///< of the weight, in place of `initMode`
    bool keepInFp32 = false;   ///< also while it is frozen, whatever `train.frozen_precision` says
};

/// A convolution of each image by itself.
class Conv2d {
public:
    Conv2d(const Weights& w, int64_t in, int64_t out, const ConvOptions& options = {});

    Tensor operator()(const Tensor& x) const;  // [...,H,W,in] -> [...,H',W',out]
    Tensor operator()(const DeferredTensor& x) const { return x.consume(std::cref(*this)); }

private:
    Parameter weight_;
    Parameter bias_;
    ConvOptions options_;
};

/// Conv3d with a (3,1,1) kernel: over three neighbouring frames at each pixel, zero-padded.
class TemporalConv {
public:
    TemporalConv(const Weights& w, int64_t width, InitMode initMode);

    Tensor operator()(const Tensor& clip) const;  // [B,F,H,W,C]
    Tensor operator()(const DeferredTensor& clip) const { return clip.consume(std::cref(*this)); }

private:
    Parameter weight_;
    Parameter bias_;
};

struct GroupNormOptions {
    int64_t groups = 32;
    double eps = 1e-5;
    bool pooled = false;  ///< statistics are over all the frames of a clip [B,F,H,W,C], and not each image's
};

class GroupNorm {
public:
    GroupNorm(const Weights& w, int64_t width, GroupNormOptions options);

    Tensor operator()(const Tensor& x) const;  // [...,H,W,C]

protected:
    /// `normalize` of x, or of its frames stacked into one tall image if the statistics are pooled.
    template <typename Normalize>
    Tensor overImages(const Tensor& x, const Normalize& normalize) const {
        return options_.pooled ? normalize(x.flatten(1, 2)).reshape_as(x) : normalize(x);
    }

    Parameter weight_;
    Parameter bias_;
    GroupNormOptions options_;
};

/// GroupNorm, SiLU and any dropout, as one kernel.
class GroupNormSiLU : private GroupNorm {
public:
    GroupNormSiLU(const Weights& w, int64_t width, GroupNormOptions options,
                  std::optional<Dropout> dropout = std::nullopt)
        : GroupNorm(w, width, options), dropout_(std::move(dropout)) {}

    Tensor operator()(const Tensor& x, const DropoutArgs& args = {}) const;  // [B,...,H,W,C]

private:
    std::optional<Dropout> dropout_;
};

class LayerNorm {
public:
    LayerNorm(const Weights& w, int64_t width, double eps = 1e-5);

    Tensor operator()(const Tensor& x) const;  // [...,C]
    /// The layer must not move once this is called.
    DeferredTensor operator()(ResidualStream& x) const;

private:
    Parameter weight_;
    Parameter bias_;
    double eps_;
};

class RMSNorm {
public:
    /// With `zeroCentered`, as in Gemma, the scale is 1 + weight.
    RMSNorm(const Weights& w, int64_t width, double eps, bool zeroCentered = false);

    Tensor operator()(const Tensor& x) const;  // [...,C]
    /// As ops::qkNorm().
    Tensor qkNorm(const Tensor& x, const Tensor& freqs = {}) const;

private:
    Tensor scale() const { return zeroCentered_ ? *weight_ + 1 : *weight_; }

    Parameter weight_;
    double eps_;
    bool zeroCentered_;
};

}  // namespace reelsmith
