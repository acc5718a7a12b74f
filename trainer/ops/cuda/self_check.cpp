#include "trainer/ops/cuda/self_check.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/autograd.h>

#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/nf4.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/forward_context.h"
#include "trainer/weights/parameter.h"

namespace reelsmith::ops::cuda {
namespace {

/// Gives a check the same inputs with the kernels as without, and collects what it computes.
class Trial {
public:
    Trial(Device device, at::ScalarType precision, int64_t columns)
        : width(columns), device_(device), precision_(precision) {}

    /// In fp32, with no gradient.
    Tensor noise(at::IntArrayRef shape) {
        return at::randn(shape, makeGenerator(Seed(draws_++))).to(device_);
    }
    Tensor parameter(at::IntArrayRef shape) { return inputs_.emplace_back(noise(shape).requires_grad_()); }
    /// [2,rows,columns] in the precision.
    Tensor activation(int64_t columns) {
        return inputs_.emplace_back(noise({2, rows, columns}).to(precision_).requires_grad_());
    }
    Tensor activation() { return activation(width); }

    /// The outputs, and the gradients of the inputs.
    Tensors run(const std::function<Tensors(Trial&)>& check) {
        const at::AutoGradMode withGradients(true);
        Tensors results;
        {
            const Autocast autocast(device_.type(), precision_);
            results = check(*this);
        }
        if (inputs_.empty()) return results;
        Tensor loss = at::zeros({}, device_);
        for (const Tensor& output : results) loss = loss + (output * noise(output.sizes())).sum();
        std::ranges::move(torch::autograd::grad({loss}, inputs_), std::back_inserter(results));
        return results;
    }

    at::ScalarType precision() const { return precision_; }

    static constexpr int64_t rows = 21;
    int64_t width;  ///< a multiple of 3

private:
    Device device_;
    at::ScalarType precision_;
    int64_t draws_ = 0;
    Tensors inputs_;
};

Tensors checkLinear(Trial& t) {
    const auto layer = [&](int64_t out) {
        return LinearWeights{t.parameter({out, t.width}), t.parameter({out}), t.parameter({8, t.width}),
                             t.parameter({out, 8})};
    };
    return ops::linears(t.activation(), {layer(16), layer(24)}, 0.25);
}

Tensors checkFp8(Trial& t) {
    BlockParameters block;
    const ForwardContext context({.fp8Products = true, .block = &block});
    return {ops::linear(t.activation(48), t.noise({144, 48}), t.noise({144}))};
}

/// A layer with a bias, whose gradient the next kernel adds up.
Tensor biasedBranch(Trial& t, int64_t width) {
    return ops::linear(t.activation(8), t.noise({width, 8}) / 3, t.parameter({width}));
}

Tensors checkResidual(Trial& t) {
    return {ops::gatedResidual(t.activation(), biasedBranch(t, t.width), t.parameter({2, 1, t.width}))};
}

Tensors checkRowNorm(Trial& t) {
    const auto bySample = [&] { return t.parameter({2, 1, t.width}); };
    const auto [sum, modulated] = ops::residualNorm({t.activation(), biasedBranch(t, t.width), bySample()},
                                                    {bySample(), bySample(), /*isModulation=*/true, 1e-6});
    const Tensor freqs = at::view_as_complex(t.noise({Trial::rows, 1, 8, 2}));
    return {sum, modulated, ops::rmsNormSilu(t.activation(), t.parameter({t.width}), 1e-6),
            ops::qkNorm(t.activation(48), t.noise({48}), 1e-6, freqs)};
}

Tensors checkActivation(Trial& t) {
    return {ops::gelu(biasedBranch(t, t.width)), ops::geluTanh(biasedBranch(t, t.width)),
            ops::geglu(biasedBranch(t, 2 * t.width))};
}

// Each implementation has its own masks, so the dropout is compared with the mask that it shows on ones.
Tensors checkGroupNorm(Trial& t) {
    const Tensor x = t.activation().unsqueeze(1);
    const Tensor weight = t.parameter({t.width});
    const Tensor bias = t.parameter({t.width});
    const std::vector<Seed> seeds{Seed(1), Seed(2)};
    const Tensor isKept =
        ops::groupNormSilu(x.detach(), at::zeros_like(bias), at::ones_like(bias), 3, 1e-5, 0.5, seeds) != 0;
    const Tensor plain = ops::groupNormSilu(x, weight, bias, 3, 1e-5);
    return {ops::groupNormSilu(x, weight, bias, 3, 1e-5, 0.5, seeds) + plain - 2 * plain * isKept};
}

Tensors checkPatchLoss(Trial& t) {
    const Tensor patches = (t.noise({2, 2 * Trial::rows, 3, 16}) * 40 + 128).clamp(0, 255).to(at::kByte);
    const Tensor tokens =
        t.noise({2, 2 * Trial::rows}).cpu().argsort(int64_t{1}).slice(1, Trial::rows).to(patches.device());
    const auto [loss, zeroLoss] = ops::patchLoss(t.activation(48).unflatten(2, {16, 3}).transpose(2, 3),
                                                 patches, tokens, t.noise({3, 1}).abs());
    return {loss, zeroLoss};
}

Tensors checkAdamW(Trial& t) {
    const Shape shape{5, t.width, 3, 3};
    const Tensor param = t.noise(shape);
    const Tensor copy =
        at::empty(shape, param.options().dtype(t.precision()), at::MemoryFormat::ChannelsLast);
    const AdamWTensors tensors{{param},
                               {t.noise(shape)},
                               {t.noise(shape)},
                               {t.noise(shape).abs() + 1},
                               {at::ones({}, param.options())},
                               {t.precision() == at::kFloat ? Tensor() : copy}};
    ops::adamW(tensors, t.noise({}), 1, 0.9, 0.5, 1e-8, 0.5);
    return {param, tensors.expAvgs[0], tensors.expAvgSqs[0], t.precision() == at::kFloat ? param : copy};
}

Tensors checkAdamW8bit(Trial& t) {
    const Tensor param = t.noise({Trial::rows, t.width});
    const auto codes = [&] { return at::full(param.sizes(), 200, param.options().dtype(at::kByte)); };
    const auto absmax = [&] { return t.noise({adamw8bit::blockCount(param.numel())}).abs() + 1; };
    const Tensors state{codes(), codes(), absmax(), absmax()};
    ops::adamW8bit(param, t.noise(param.sizes()), state, 2, 1, 0.9, 0.5, 1e-8, 0.5);
    // Rounding may put a moment that lies half way between two codes on the other side.
    return {param, state[0].to(at::kFloat) + 1000, state[1].to(at::kFloat) + 1000, state[2], state[3]};
}

Tensors checkNf4(Trial& t) {
    const Tensor values = t.noise({2 * Trial::rows, t.width});
    const Tensor weight = at::empty_like(values, t.precision());
    ops::dequantizeNf4(nf4::quantize(values.cpu()).to(values.device()), weight);
    return {weight};
}

struct FusionCheck {
    Fusion fusion;
    const char* name;
    Tensors (*run)(Trial&);
};

// A check may use the fusions before it.
constexpr std::array fusionChecks{FusionCheck{Fusion::Linear, "linear layer", checkLinear},
                                  FusionCheck{Fusion::Fp8, "FP8 product", checkFp8},
                                  FusionCheck{Fusion::Residual, "residual", checkResidual},
                                  FusionCheck{Fusion::RowNorm, "LayerNorm and RMSNorm", checkRowNorm},
                                  FusionCheck{Fusion::Activation, "GELU", checkActivation},
                                  FusionCheck{Fusion::GroupNorm, "GroupNorm", checkGroupNorm},
                                  FusionCheck{Fusion::PatchLoss, "patch loss", checkPatchLoss},
                                  FusionCheck{Fusion::AdamW, "AdamW", checkAdamW},
                                  FusionCheck{Fusion::AdamW8bit, "8-bit AdamW", checkAdamW8bit},
                                  FusionCheck{Fusion::Nf4, "NF4 dequantisation", checkNf4}};

/// Of the relative L2 error. In fp32 it leaves room for products in TF32.
double toleranceOf(Fusion fusion, at::ScalarType precision) {
    if (fusion == Fusion::Fp8) return 0.12;
    return precision == at::kBFloat16 ? 3e-2 : 4e-3;
}

/// Leaves the fusion enabled.
bool agreesWithReference(const FusionCheck& check, Device device, KernelRunner& runner) {
    Tensor disagreements = at::zeros({}, device);
    for (const at::ScalarType precision : {at::kFloat, at::kHalf, at::kBFloat16}) {
        if (precision == at::kBFloat16 && runner.capability() < 80) continue;
        for (const int64_t width : {21, 264}) {  // an odd one, and one that takes two warps
            runner.enabled.erase(check.fusion);
            const Tensors expected = Trial(device, precision, width).run(check.run);
            runner.enabled.insert(check.fusion);
            const Tensors actual = Trial(device, precision, width).run(check.run);
            const at::NoGradGuard noGrad;
            for (size_t i = 0; i < expected.size(); ++i) {
                const Tensor exact = expected[i].to(at::kFloat);
                disagreements +=
                    ~((actual[i] - exact).norm() <= toleranceOf(check.fusion, precision) * exact.norm());
            }
        }
    }
    return disagreements.item<float>() == 0;
}

}  // namespace

std::set<Fusion> fusionsFor(int capability) {
    std::set<Fusion> fusions;
    if (environmentVariable("REELSMITH_FUSED_KERNELS") == "0") return fusions;
    for (const FusionCheck& check : fusionChecks) {
        if (check.fusion != Fusion::Fp8 || capability >= fp8Capability) fusions.insert(check.fusion);
    }
    return fusions;
}

void enableFusedKernels(Device device, Log& log) {
    KernelRunner& runner = KernelRunner::of(device);
    const auto restore =
        c10::make_scope_exit([&, usual = std::exchange(runner.minFp8Side, 0)] { runner.minFp8Side = usual; });
    const std::set<Fusion> possible = fusionsFor(runner.capability());
    for (const FusionCheck& check : fusionChecks) {
        if (!possible.contains(check.fusion) || runner.enabled.contains(check.fusion)) continue;
        std::string fault = "it gave other results than PyTorch's operators";
        try {
            if (agreesWithReference(check, device, runner)) continue;
        } catch (const std::exception& error) {
            fault = messageOf(error);
        }
        runner.enabled.erase(check.fusion);
        log.warn(fmt::format("the fused {} is not used on {}, which makes steps slower: {}", check.name,
                             device.str(), fault));
    }
}

}  // namespace reelsmith::ops::cuda
