#include "trainer/ops/fused.h"

#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/autograd/graph_task.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/cpu/activations.h"
#include "trainer/ops/cpu/norms.h"
#include "trainer/ops/dispatch.h"
#include "trainer/ops/meta/kernels.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::fused {

// The kernels take contiguous tensors and have no gradients. Their CPU headers give the shapes.
TORCH_LIBRARY(reelsmith_fused, library) {
    const auto define = [&](const char* schema) { return Definition(library, schema); };

    define(
        "group_norm(Tensor x, Tensor weight, Tensor bias, int groups, float eps, bool silu, float p, "
        "int[] seeds) -> (Tensor, Tensor)")
        .cpu(cpu::groupNorm)
        .meta(meta::groupNorm);
    define(
        "group_norm_backward(Tensor grad, Tensor x, Tensor stats, int groups, bool silu, float p, "
        "int[] seeds, bool needs_input_grad) -> (Tensor, Tensor, Tensor)")
        .cpu(cpu::groupNormBackward)
        .meta(meta::groupNormBackward);
    define("row_norm(Tensor x, Tensor affine, bool center, float eps) -> Tensor")
        .cpu(cpu::rowNorm)
        .meta(meta::rowNorm);
    define(
        "row_norm_backward(Tensor grad, Tensor x, Tensor affine, bool center, float eps, "
        "bool needs_affine_grad) -> (Tensor, Tensor)")
        .cpu(cpu::rowNormBackward)
        .meta(meta::rowNormBackward);
    define("gelu_tanh(Tensor x) -> Tensor").cpu(cpu::geluTanh).meta(meta::geluTanh);
    define("gelu_tanh_backward(Tensor grad, Tensor x) -> Tensor")
        .cpu(cpu::geluTanhBackward)
        .meta(meta::geluTanhBackward);
    define("geglu(Tensor x) -> Tensor").cpu(cpu::geglu).meta(meta::geglu);
    define("geglu_backward(Tensor grad, Tensor x, *, Tensor(a!) out) -> Tensor(a!)")
        .cpu(cpu::gegluBackward)
        .meta(meta::gegluBackward);
}

namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct GroupNormFunction : torch::autograd::Function<GroupNormFunction> {
    static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                          int64_t groups, double eps, bool silu, double p, at::IntArrayRef seeds) {
        auto [y, stats] = callOperator<decltype(cpu::groupNorm), "reelsmith_fused::group_norm">(
            x, weight, bias, groups, eps, silu, p, seeds);
        context->save_for_backward({x, stats});
        context->saved_data = {{"groups", groups}, {"silu", silu}, {"p", p}, {"seeds", seeds}};
        return y;
    }

    static variable_list backward(AutogradContext* context, const variable_list& grads) {
        const variable_list saved = context->get_saved_variables();
        auto& options = context->saved_data;
        const bool needsInputGrad = context->needs_input_grad(0);
        const auto [gradInput, gradWeight, gradBias] =
            callOperator<decltype(cpu::groupNormBackward), "reelsmith_fused::group_norm_backward">(
                grads[0].contiguous(), saved[0], saved[1], options["groups"].toInt(),
                options["silu"].toBool(), options["p"].toDouble(), options["seeds"].toIntVector(),
                needsInputGrad);
        return {needsInputGrad ? gradInput : Tensor(), gradWeight, gradBias, {}, {}, {}, {}, {}};
    }
};

struct RowNormFunction : torch::autograd::Function<RowNormFunction> {
    static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& affine, bool center,
                          double eps) {
        context->save_for_backward({x, affine});
        context->saved_data = {{"center", center}, {"eps", eps}};
        return callOperator<decltype(cpu::rowNorm), "reelsmith_fused::row_norm">(x, affine, center, eps);
    }

    static variable_list backward(AutogradContext* context, const variable_list& grads) {
        const variable_list saved = context->get_saved_variables();
        const auto [gradInput, gradAffine] =
            callOperator<decltype(cpu::rowNormBackward), "reelsmith_fused::row_norm_backward">(
                grads[0].contiguous(), saved[0], saved[1], context->saved_data["center"].toBool(),
                context->saved_data["eps"].toDouble(), context->needs_input_grad(1));
        return {gradInput, gradAffine, {}, {}};
    }
};

struct GeluTanhFunction : torch::autograd::Function<GeluTanhFunction> {
    static Tensor forward(AutogradContext* context, const Tensor& x) {
        context->save_for_backward({x});
        return callOperator<decltype(cpu::geluTanh), "reelsmith_fused::gelu_tanh">(x);
    }

    static variable_list backward(AutogradContext* context, const variable_list& grads) {
        return {callOperator<decltype(cpu::geluTanhBackward), "reelsmith_fused::gelu_tanh_backward">(
            grads[0].contiguous(), context->get_saved_variables()[0])};
    }
};

struct GegluFunction : torch::autograd::Function<GegluFunction> {
    static Tensor forward(AutogradContext* context, const Tensor& x) {
        context->save_for_backward({x});
        return callOperator<decltype(cpu::geglu), "reelsmith_fused::geglu">(x);
    }

    static variable_list backward(AutogradContext* context, const variable_list& grads) {
        const Tensor x = context->get_saved_variables()[0];
        const Tensor grad = grads[0].contiguous();
        // The input is the largest tensor of a transformer block, and this is the last that reads it.
        Tensor gradInput =
            torch::autograd::get_current_graph_task_keep_graph() ? at::empty_like(x) : x.variable_data();
        return {callOperator<decltype(cpu::gegluBackward), "reelsmith_fused::geglu_backward">(grad, x,
                                                                                              gradInput)};
    }
};

/// `scale` has a row for each of the first dimensions of x, or one for all. `shift` may be undefined.
Tensor rowNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, bool center, double eps) {
    const int64_t width = x.size(-1);
    TORCH_CHECK(scale.size(-1) == width, "a norm of ", scale.size(-1), " channels is given ", width);
    const Tensor scales = scale.reshape({-1, width});
    const Tensor affine =
        at::stack({scales, shift.defined() ? shift.reshape({-1, width}) : at::zeros_like(scales)}, 1);
    return RowNormFunction::apply(x.reshape({affine.size(0), -1, width}).contiguous(), affine, center, eps)
        .view(x.sizes());
}

/// Whether each row of `scale` applies to one contiguous run of the rows of x.
bool spansLeadingDims(const Tensor& scale, const Tensor& x) {
    int64_t elements = x.size(-1);
    for (int64_t d = 0; scale.dim() == x.dim() && d + 1 < x.dim() && scale.size(d) == x.size(d); ++d)
        elements *= x.size(d);
    return scale.numel() == elements;
}

}  // namespace

bool supports(const Tensor& x) {
    return isPlainFloat(x);
}

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds) {
    if (!supports(x)) return reference::groupNorm(x, weight, bias, groups, eps, silu, p, seeds);
    TORCH_CHECK(x.size(-1) == weight.numel(), "a norm of ", weight.numel(), " channels is given ",
                x.size(-1));
    TORCH_CHECK(p == 0 || std::ssize(seeds) == x.size(0), "dropout needs a seed for each sample");
    const Tensor images = x.flatten(-3, -2).flatten(0, -3).contiguous();
    return GroupNormFunction::apply(images, weight, bias, groups, eps, silu, p, seeds).view(x.sizes());
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps) {
    return supports(x) ? rowNorm(x, weight, {}, /*center=*/false, eps) : reference::rmsNorm(x, weight, eps);
}

Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps) {
    if (!supports(x) || shift.sizes() != scale.sizes() || !spansLeadingDims(scale, x))
        return reference::adaLayerNorm(x, shift, scale, eps);
    return rowNorm(x, scale + 1, shift, /*center=*/true, eps);
}

Tensor geluTanh(const Tensor& x) {
    return supports(x) ? GeluTanhFunction::apply(x.contiguous()) : reference::geluTanh(x);
}

Tensor geglu(const Tensor& x) {
    if (!supports(x)) return reference::geglu(x);
    Shape shape = x.sizes().vec();
    shape.back() /= 2;
    return GegluFunction::apply(x.reshape({-1, x.size(-1)}).contiguous()).view(shape);
}

}  // namespace reelsmith::ops::fused
