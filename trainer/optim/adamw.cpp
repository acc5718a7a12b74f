#include "trainer/optim/adamw.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {

AdamWOptions AdamWOptions::from(const Config& config) {
    return {.beta1 = config.real("optimizer.beta1"),
            .beta2 = config.real("optimizer.beta2"),
            .epsilon = config.real("optimizer.epsilon"),
            .weightDecay = config.real("optimizer.weight_decay")};
}

AdamW::AdamW(const NamedTensors& parameters, const AdamWOptions& options) : options_(options) {
    for (const auto& [name, tensor] : parameters) {
        slots_.push_back(
            {name, tensor, at::zeros_like(tensor), at::zeros_like(tensor), at::zeros({}, tensor.options())});
        tensor.requires_grad_(true);
    }
}

std::vector<Tensor> AdamW::active(Tensor Slot::* field) const {
    std::vector<Tensor> tensors;
    for (const Slot& slot : slots_) {
        if (slot.parameter.grad().defined()) tensors.push_back(slot.*field);
    }
    return tensors;
}

std::vector<Tensor> AdamW::gradients() const {
    std::vector<Tensor> tensors = active(&Slot::parameter);
    for (Tensor& tensor : tensors) tensor = Tensor(tensor.grad());
    return tensors;
}

Tensor AdamW::clipGradients(double limit) {
    const at::NoGradGuard noGrad;
    const std::vector<Tensor> all = gradients();
    Tensor norm = at::stack(at::_foreach_norm(all, 2)).norm();
    if (limit > 0) at::_foreach_mul_(all, (limit / (norm + 1e-6)).clamp_max(1));
    return norm;
}

void AdamW::step(double learningRate) {
    const at::NoGradGuard noGrad;
    const std::vector<Tensor> steps = active(&Slot::steps);
    at::_foreach_add_(steps, 1);
    at::_fused_adamw_(active(&Slot::parameter), gradients(), active(&Slot::mean), active(&Slot::meanSquare),
                      {}, steps, learningRate, options_.beta1, options_.beta2, options_.weightDecay,
                      options_.epsilon,
                      /*amsgrad=*/false, /*maximize=*/false);
    for (const Slot& slot : slots_) slot.parameter.mutable_grad().reset();
}

NamedTensors AdamW::state() const {
    NamedTensors tensors;
    for (const Slot& slot : slots_) {
        tensors[slot.name + ".exp_avg"] = slot.mean;
        tensors[slot.name + ".exp_avg_sq"] = slot.meanSquare;
        tensors[slot.name + ".step"] = slot.steps;
    }
    return tensors;
}

void AdamW::restore(const TensorFile& file) {
    for (const auto& [name, tensor] : state()) {
        const auto stored = file.entries().find(name);
        if (stored == file.entries().end() || stored->second.shape != tensor.sizes()) {
            throw BadInput("{} has no {} of the right shape", file.path().string(), name);
        }
        tensor.copy_(file.read(name));
    }
}

}  // namespace reelsmith
