// Linear layers with their adapters, as a few calls to cuBLAS and nothing between them: an adapter's result,
// and each layer's share of the input's gradient, are added by the product that follows.

#include <ATen/core/grad_mode.h>

#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/fp8.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/kernel_runner.h"
#include "trainer/ops/kept_results.h"
#include "trainer/ops/linear_weights.h"
#include "trainer/ops/no_autocast_guard.h"
#include "trainer/ops/reference.h"
#include "trainer/ops/weight_copies.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith::ops::cuda {
namespace {

/// left [M,K] × right [K,N], or nothing.
struct Factors {
    Tensor left;
    Tensor right;

    /// Added to `sum` if that is defined, and else with `bias`.
    Tensor addTo(const Tensor& sum, const Tensor& bias = {}) const {
        if (!left.defined()) return sum;
        if (sum.defined()) return sum.addmm_(left, right);
        return bias.defined() ? at::addmm(bias, left, right) : at::mm(left, right);
    }

    /// The sum of two products, as one.
    Factors joinedWith(const Factors& other) const {
        return {at::cat({left, other.left}, 1), right.is_contiguous()
                                                    ? at::cat({right, other.right})
                                                    : at::cat({right.t(), other.right.t()}, 1).t()};
    }
};

/// main + adapter + bias. The adapter goes first, since the larger product has time to read its result.
Tensor sumOfProducts(const Factors& main, const Factors& adapter, const Tensor& bias = {}) {
    const int64_t rows = main.left.size(0);
    const int64_t depth = main.left.size(1);
    const int64_t columns = main.right.size(1);
    const bool copiesLess = 2 * depth * (rows + columns) < rows * columns;  // than a second result would
    if (adapter.left.defined() && copiesLess && adapter.left.size(1) % 8 == 0)
        return main.joinedWith(adapter).addTo({}, bias);
    return main.addTo(adapter.addTo({}, bias), bias);
}

/// gradᵀ × input, for a parameter of this dtype. In fp32 it is neither rounded nor copied.
Tensor weightGradient(const Tensor& grad, const Tensor& input, at::ScalarType dtype) {
    if (dtype != at::kFloat || grad.scalar_type() == dtype) return at::mm(grad.t(), input);
    return grad.is_cuda() ? at::mm(grad.t(), input, dtype) : at::mm(grad.t(), input).to(dtype);
}

/// The layers that read one input.
class LinearGroup {
public:
    LinearGroup(const std::vector<LinearWeights>& layers, at::ScalarType dtype, double loraScale)
        : loraScale_(loraScale) {
        const ForwardContext::State& context = ForwardContext::current();
        for (const LinearWeights& layer : layers) {
            const Tensor& weight = layer.weight;
            const bool allowsFp8 = context.fp8Products && context.block != nullptr &&
                                   !weight.requires_grad() && dtype != at::kFloat &&
                                   weight.size(0) % 16 == 0 && weight.size(1) % 16 == 0 &&
                                   weight.is_contiguous() && canFuse(Fusion::Fp8, weight);
            const bool hasAdapter = layer.loraA.defined();
            layers_.push_back({weight.scalar_type(), hasAdapter ? layer.loraA.scalar_type() : dtype,
                               totalRank_, hasAdapter ? layer.loraA.size(0) : 0, allowsFp8});
            totalRank_ += layers_.back().rank;
        }
    }

    /// What the backward pass reads, in autocast's dtype. The adapters share one projection down.
    struct Operands {
        Tensor x;        ///< [rows,in]
        Tensor loraA;    ///< [totalRank,in]
        Tensor reduced;  ///< [rows,totalRank]: x × loraAᵀ, with the adapters' scale
        Tensors weights;
        Tensors loraBs;
    };

    Tensor reduce(const Operands& in) const {
        return scaledProduct(in.x.new_empty({in.x.size(0), totalRank_}), in.x, in.loraA.t());
    }

    Tensors forward(const Operands& in, const Tensors& biases) const {
        std::optional<Fp8Matrix> narrowX;
        Tensors outputs;
        for (size_t i = 0; i < layers_.size(); ++i) {
            Factors adapter;
            if (layers_[i].rank > 0) adapter = {ranksOf(i, in.reduced, 1), in.loraBs[i].t()};
            const bool isFp8 =
                layers_[i].allowsFp8 && fp8Pays(in.x.device(), in.x.size(0), in.weights[i].size(0));
            if (isFp8 && !narrowX) narrowX = Fp8Matrix::of(in.x, at::kFloat8_e4m3fn);
            outputs.push_back(isFp8 ? adapter.addTo(fp8Product(*narrowX, in.weights[i].t(), biases[i]))
                                    : sumOfProducts({in.x, in.weights[i].t()}, adapter, biases[i]));
        }
        return outputs;
    }

    /// The gradient of x as a matrix, and then those of each layer's LinearWeights.
    Tensors backward(BackwardNode& node, const Tensors& grads, Operands in) const {
        Tensors gradients(node.num_outputs());
        const auto slot = [](size_t layer, size_t part) { return 1 + layer * LinearWeights::count + part; };
        const Tensor gradReduced = totalRank_ > 0 ? at::empty_like(in.reduced) : Tensor();
        Tensors rows(grads.size());
        for (size_t i = 0; i < layers_.size(); ++i) {
            const Layer& layer = layers_[i];
            if (!grads[i].defined()) {
                if (layer.rank > 0) ranksOf(i, gradReduced, 1).zero_();
                continue;
            }
            rows[i] = grads[i].view({-1, grads[i].size(-1)});
            if (node.needsGrad(slot(i, 0)))
                gradients[slot(i, 0)] = weightGradient(rows[i], in.x, layer.dtype);
            if (node.needsGrad(slot(i, 1))) gradients[slot(i, 1)] = node.columnSums(i, grads[i]);
            if (node.needsGrad(slot(i, 3)))
                gradients[slot(i, 3)] = weightGradient(rows[i], ranksOf(i, in.reduced, 1), layer.loraDtype);
            if (layer.rank > 0) scaledProduct(ranksOf(i, gradReduced, 1), rows[i], in.loraBs[i]);
        }
        Tensor gradLoraA;
        for (size_t i = 0; i < layers_.size(); ++i) {
            if (!node.needsGrad(slot(i, 2))) continue;
            if (!gradLoraA.defined()) gradLoraA = weightGradient(gradReduced, in.x, layers_[i].loraDtype);
            gradients[slot(i, 2)] = ranksOf(i, gradLoraA, 0);
        }
        in.x.reset();  // before its gradient is made, which is as large
        if (node.needsGrad(0)) gradients[0] = inputGradient(rows, in.weights, {gradReduced, in.loraA});
        return gradients;
    }

private:
    struct Layer {
        at::ScalarType dtype;  ///< of its weight, as it was given
        at::ScalarType loraDtype;
        int64_t firstRank;
        int64_t rank;  ///< 0 without an adapter
        bool allowsFp8;
    };

    Tensor ranksOf(size_t layer, const Tensor& tensor, int64_t dim) const {
        return tensor.narrow(dim, layers_[layer].firstRank, layers_[layer].rank);
    }

    Tensor scaledProduct(const Tensor& out, const Tensor& left, const Tensor& right) const {
        return out.addmm_(left, right, /*beta=*/0, /*alpha=*/loraScale_);
    }

    Tensor inputGradient(const Tensors& grads, const Tensors& weights, Factors adapters) const {
        Tensor sum;
        for (size_t i = 0; i < layers_.size(); ++i) {
            if (!grads[i].defined()) continue;
            const Factors main{grads[i], weights[i]};
            // An FP8 product cannot add to its result, and that pass costs as much again as its casts.
            const int64_t columns = main.right.size(1) / (sum.defined() ? 2 : 1);
            if (layers_[i].allowsFp8 && fp8Pays(main.left.device(), main.left.size(0), columns)) {
                const Tensor own = fp8Product(Fp8Matrix::of(main.left, at::kFloat8_e5m2), main.right, {});
                sum = sum.defined() ? sum.add_(own) : own;
            } else {
                sum = sum.defined() ? main.addTo(sum) : sumOfProducts(main, std::exchange(adapters, {}));
            }
        }
        return adapters.addTo(sum);
    }

    std::vector<Layer> layers_;
    int64_t totalRank_ = 0;
    double loraScale_;
};

void attachLinearBackward(const LinearGroup& group, const Tensors& inputs, const Tensors& outputs,
                          const std::vector<LinearWeights>& layers, const LinearGroup::Operands& in) {
    const bool readsInput = std::ranges::any_of(layers, [](const LinearWeights& layer) {
        return requiresGrad(layer.weight) || requiresGrad(layer.loraA);
    });
    Tensors saved{readsInput ? in.x : Tensor(), in.loraA, in.reduced};
    for (size_t i = 0; i < layers.size(); ++i)
        saved.insert(saved.end(), {inputs[0].requires_grad() ? in.weights[i] : Tensor(), in.loraBs[i]});
    const auto formula = [group, shape = inputs[0].sizes().vec()](BackwardNode& node, const Tensors& grads,
                                                                  Tensors& kept) {
        LinearGroup::Operands operands{std::move(kept[0]), kept[1], kept[2]};
        for (size_t i = 3; i < kept.size(); i += 2) {
            operands.weights.push_back(kept[i]);
            operands.loraBs.push_back(kept[i + 1]);
        }
        Tensors gradients = group.backward(node, grads, std::move(operands));
        if (gradients[0].defined()) gradients[0] = at::_unsafe_view(gradients[0], shape);
        return gradients;
    };
    BackwardNode& node = BackwardNode::attach("LinearBackward", inputs, outputs, saved, formula);
    for (size_t i = 0; i < layers.size(); ++i) {
        if (requiresGrad(layers[i].bias)) node.askForColumnSums(i);
    }
}

/// The outputs, without a history. Fills in `in`.
Tensors linearForward(const LinearGroup& group, const Tensor& x, const std::vector<LinearWeights>& layers,
                      at::ScalarType dtype, LinearGroup::Operands& in) {
    const at::NoGradGuard noGrad;
    const NoAutocastGuard noAutocast;
    in.x = x.to(dtype).reshape({-1, x.size(-1)}).contiguous();
    Tensors biases;
    Tensors loraAs;
    for (const LinearWeights& layer : layers) {
        in.weights.push_back(castWeight(layer.weight, dtype));
        biases.push_back(castWeight(layer.bias, dtype));
        in.loraBs.push_back(castWeight(layer.loraB, dtype));
        if (layer.loraA.defined()) loraAs.push_back(castWeight(layer.loraA, dtype));
    }
    if (!loraAs.empty()) {
        in.loraA = loraAs.size() == 1 ? loraAs[0] : at::cat(loraAs);
        in.reduced = keepResult([&] { return group.reduce(in); });
    }

    Tensors outputs =
        ForwardContext::current().needsValues ? group.forward(in, biases) : Tensors(layers.size());
    for (size_t i = 0; i < layers.size(); ++i) {
        Shape shape = x.sizes().vec();
        shape.back() = layers[i].weight.size(0);
        outputs[i] = outputs[i].defined() ? at::_unsafe_view(outputs[i], shape) : in.x.new_empty(shape);
    }
    return outputs;
}

}  // namespace

Tensors linears(const Tensor& x, at::TensorList parameters, double loraScale) {
    if (!canFuse(Fusion::Linear, x)) return reference::linears(x, parameters, loraScale);
    const at::ScalarType dtype = productDtype(x);
    const std::vector<LinearWeights> layers = LinearWeights::unflatten(parameters);
    const LinearGroup group(layers, dtype, loraScale);
    LinearGroup::Operands operands;
    Tensors outputs = linearForward(group, x, layers, dtype, operands);

    Tensors inputs{x};
    inputs.insert(inputs.end(), parameters.begin(), parameters.end());
    if (BackwardNode::isNeeded(inputs)) attachLinearBackward(group, inputs, outputs, layers, operands);
    return outputs;
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    if (!canFuse(Fusion::Linear, x)) return reference::linear(x, weight, bias);
    return linears(x, LinearWeights::flatten({{weight, bias}}), /*loraScale=*/1)[0];
}

}  // namespace reelsmith::ops::cuda
