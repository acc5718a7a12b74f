#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/residual.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {
namespace {

struct RowNormInputs {
    Tensor x;
    Tensor branch;
    Tensor gate;
    Tensor scale;
    Tensor shift;
    Tensor freqs;  ///< [positions,headSize]
};

struct RowNormOptions {
    double eps;
    at::ScalarType dtype;  ///< of the result
    bool center = false;
    bool isModulation = false;
    bool silu = false;
};

bool canNormalize(const Tensor& x) {
    return canFuse(Fusion::RowNorm, x) && x.size(-1) <= int64_t{kernels::maxThreads} * kernels::packSize;
}

at::ScalarType autocastDtype(const Tensor& x) {
    return Autocast::current(x.device().type());
}

kernels::RowNorm rowNormArguments(Launch& launch, const RowNormInputs& in, const Tensor& stats,
                                  const RowNormOptions& options) {
    return {.scale = launch.vectors(in.scale),
            .shift = launch.vectors(in.shift),
            .freqs = launch.pointer<float>(in.freqs),
            .stats = launch.pointer<float>(stats),
            .positions = static_cast<int>(in.freqs.defined() ? in.freqs.size(0) : 0),
            .headSize = static_cast<int>(in.freqs.defined() ? in.freqs.size(1) : 0),
            .scaleOffset = options.isModulation ? 1.0F : 0.0F,
            .eps = static_cast<float>(options.eps),
            .center = options.center,
            .silu = options.silu};
}

/// `in.x` is what was normalised, and `grads` are those of the result and of that tensor's other uses.
Tensors rowNormBackward(const BackwardNode& node, const Tensors& grads, const RowNormInputs& in,
                        const Tensor& stats, const BranchBackward& branch, const RowNormOptions& options) {
    std::vector<kernels::ColumnSum> sums;
    if (node.needsGrad(3)) sums.push_back(kernels::ScaleSum);
    if (node.needsGrad(4)) sums.push_back(kernels::ShiftSum);
    const int64_t groups = in.scale.size(0);
    Launch launch;
    auto pass = branch.prepare(node, launch, in.x, groups, in.branch, in.gate, sums, /*wholeRows=*/true);
    if (grads.size() > 1) pass.arguments.gradSum = launch.buffer(grads[1]);
    const Tensor gradX = at::empty(in.x.sizes(), in.x.options());
    launch.runTiled(
        pass.sums.empty() ? Kernel::rowNormBackward : Kernel::rowNormBackwardWithSums, groups,
        kernels::RowNormBackward{pass.tiling, pass.arguments, rowNormArguments(launch, in, stats, options),
                                 launch.buffer(in.x), launch.buffer(grads[0]), launch.buffer(gradX)});
    return branch.finish(pass, gradX);
}

/// Returns x with any branch added, and the norm of that. The backward kernel adds up the gradients of both.
std::tuple<Tensor, Tensor> fusedRowNorm(RowNormInputs in, const RowNormOptions& options) {
    const RowGroups groups(in.x, {in.gate, in.scale, in.shift});
    in.x = in.x.contiguous();
    if (in.branch.defined()) in.branch = in.branch.contiguous();
    for (Tensor* vector : {&in.gate, &in.scale, &in.shift}) *vector = groups.flatten(*vector);
    const Tensors inputs{in.x, in.branch, in.gate, in.scale, in.shift};
    const bool recordsGraph = BackwardNode::isNeeded(inputs);

    const at::TensorOptions like = in.x.options();
    const Tensor sum = in.branch.defined() ? at::empty(in.x.sizes(), like) : in.x.detach();
    const Tensor y = at::empty(in.x.sizes(), like.dtype(options.dtype));
    const Tensor stats =
        recordsGraph ? at::empty({y.numel() / y.size(-1), 2}, like.dtype(at::kFloat)) : Tensor();
    Launch launch;
    const kernels::Residual residual{launch.buffer(in.x), launch.buffer(in.branch), launch.vectors(in.gate),
                                     launch.buffer(in.branch.defined() ? sum : Tensor())};
    launch.runTiled(Kernel::rowNormForward, groups.count(),
                    kernels::RowNormForward{tilingOf(y, groups.count(), {.wholeRows = true}), residual,
                                            rowNormArguments(launch, in, stats, options), launch.buffer(y)});
    if (!recordsGraph) return {sum, y};

    const auto formula = [branch = BranchBackward(in.branch), options](
                             BackwardNode& node, const Tensors& grads, const Tensors& saved) {
        return rowNormBackward(node, grads, {saved[0], saved[1], saved[2], saved[3], {}, saved[4]}, saved[5],
                               branch, options);
    };
    BackwardNode::attach(
        "RowNormBackward", inputs,
        BackwardNode::isNeeded({in.x, in.branch, in.gate}) ? Tensors{y, sum} : Tensors{y},
        {sum, requiresGrad(in.gate) ? in.branch : Tensor(), in.gate, in.scale, in.freqs, stats}, formula);
    return {sum, y};
}

Tensor normalized(RowNormInputs in, const RowNormOptions& options) {
    return std::get<1>(fusedRowNorm(std::move(in), options));
}

}  // namespace

Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
    if (!canNormalize(x)) return reference::layerNorm(x, weight, bias, eps);
    return normalized({.x = x, .scale = weight, .shift = bias},
                      {.eps = eps, .dtype = at::kFloat, .center = true});
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps) {
    if (!canNormalize(x)) return reference::rmsNorm(x, weight, eps);
    return normalized({.x = x, .scale = weight}, {.eps = eps, .dtype = at::kFloat});
}

Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps) {
    if (!canNormalize(x)) return reference::rmsNormSilu(x, weight, eps);
    return normalized({.x = x, .scale = weight}, {.eps = eps, .dtype = autocastDtype(x), .silu = true});
}

Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs) {
    if (!canNormalize(x) || (freqs.defined() && 2 * freqs.size(-1) % kernels::packSize != 0))
        return reference::qkNorm(x, weight, eps, freqs);
    Tensor table;
    if (freqs.defined()) {
        table = at::view_as_real(freqs).flatten(1).contiguous();
        TORCH_CHECK(x.size(-1) % table.size(1) == 0 && x.numel() == x.size(0) * table.size(0) * x.size(-1),
                    "RoPE of ", freqs.sizes(), " is given ", x.sizes());
    }
    return normalized({.x = x, .scale = weight, .freqs = table}, {.eps = eps, .dtype = autocastDtype(x)});
}

Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps) {
    if (!canNormalize(x)) return reference::adaLayerNorm(x, shift, scale, eps);
    return normalized({.x = x, .scale = scale, .shift = shift},
                      {.eps = eps, .dtype = autocastDtype(x), .center = true, .isModulation = true});
}

std::tuple<Tensor, Tensor> residualNorm(const Tensor& x, const Tensor& branch, const Tensor& gate,
                                        const Tensor& scale, const Tensor& shift, bool isModulation,
                                        double eps) {
    if (!canNormalize(x) || (branch.defined() && !canAddBranch(x, branch)))
        return reference::residualNorm(x, branch, gate, scale, shift, isModulation, eps);
    return fusedRowNorm(
        {x, branch, gate, scale, shift},
        {.eps = eps, .dtype = autocastDtype(x), .center = true, .isModulation = isModulation});
}

}  // namespace reelsmith::ops::cuda
