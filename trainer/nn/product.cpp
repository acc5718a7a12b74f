#include "trainer/nn/product.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/custom_function.h>

#include "trainer/nn/autocast.h"
#include "trainer/weights/pretending.h"

namespace reelsmith {
namespace {

/// Below these, preparing the product costs what it saves.
constexpr int64_t fewestRows = 128;
constexpr int64_t fewestChannels = 256;

const std::optional<c10::OperatorHandle>& oneDnnOperator() {
    static const auto found = c10::Dispatcher::singleton().findSchema({"mkldnn::_linear_pointwise", ""});
    return found;
}

/// `left` × `right`ᵀ + `bias`, without a gradient.
Tensor timesTransposed(const Tensor& left, const Tensor& right, const std::optional<Tensor>& bias = {}) {
    torch::jit::Stack stack;
    torch::jit::push(stack, left, right, bias, "none", c10::List<std::optional<at::Scalar>>(), "");
    oneDnnOperator().value().callBoxed(stack);
    return stack.back().toTensor();
}

struct OneDnnLinear : torch::autograd::Function<OneDnnLinear> {
    using Context = torch::autograd::AutogradContext;

    /// Keeps, as at::linear does, only what a wanted gradient needs.
    static Tensor forward(Context* context, const Tensor& rows, const Tensor& weight,
                          const std::optional<Tensor>& bias) {
        context->save_for_backward(
            {weight.requires_grad() ? rows : Tensor(), rows.requires_grad() ? weight : Tensor()});
        context->saved_data["biased"] = bias.has_value();
        return timesTransposed(rows, weight, bias);
    }

    static std::vector<Tensor> backward(Context* context, const std::vector<Tensor>& gradients) {
        const std::vector<Tensor> saved = context->get_saved_variables();
        const Tensor gradient = gradients[0].contiguous();
        const bool biasTrains = context->saved_data["biased"].toBool() && context->needs_input_grad(2);
        return {context->needs_input_grad(0) ? timesTransposed(gradient, saved[1].t()) : Tensor(),
                context->needs_input_grad(1) ? timesTransposed(gradient.t(), saved[0].t()) : Tensor(),
                biasTrains ? gradient.sum(0) : Tensor()};
    }
};

bool isAmd() {
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

bool suitsOneDnn(const Tensor& x, const Tensor& weight) {
    return x.is_cpu() && isAmd() && std::min(weight.size(0), weight.size(1)) >= fewestChannels &&
           x.numel() >= fewestRows * weight.size(1) && x.scalar_type() == at::kFloat &&
           weight.scalar_type() == at::kFloat && Autocast::current(at::kCPU) == at::kFloat &&
           !isPretending() && oneDnnOperator();
}

}  // namespace

Tensor oneDnnLinear(const Tensor& rows, const Tensor& weight, const Tensor& bias) {
    if (!oneDnnOperator()) return {};
    return OneDnnLinear::apply(rows, weight, bias.defined() ? std::optional(bias) : std::nullopt);
}

Tensor linearProduct(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    if (!suitsOneDnn(x, weight)) return at::linear(x, weight, bias);
    Shape shape = x.sizes().vec();
    shape.back() = weight.size(0);
    return oneDnnLinear(x.reshape({-1, x.size(-1)}).contiguous(), weight, bias).view(shape);
}

}  // namespace reelsmith
