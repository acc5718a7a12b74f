#include "trainer/optim/adamw.h"

#include <ATen/core/grad_mode.h>

#include "trainer/optim/adamw_8bit.h"

namespace reelsmith {
namespace {

/// On the CPU, LibTorch takes the norm of a whole tensor on one thread, and those of its rows on all.
std::vector<Tensor> normsOf(const std::vector<Tensor>& tensors) {
    if (!tensors.front().is_cpu()) return at::_foreach_norm(tensors, 2);
    constexpr int64_t rows = 256;
    std::vector<Tensor> norms;
    norms.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
        const bool isLarge = tensor.numel() % rows == 0 && tensor.numel() >= rows * rows;
        norms.push_back((isLarge ? at::linalg_vector_norm(tensor.reshape({rows, -1}), 2, 1) : tensor).norm());
    }
    return norms;
}

}  // namespace

AdamWOptions AdamWOptions::from(const Config& config) {
    return {.beta1 = config.real("optimizer.beta1"),
            .beta2 = config.real("optimizer.beta2"),
            .epsilon = config.real("optimizer.epsilon"),
            .eightBit = config.text("optimizer.kind") == "adamw8bit"};
}

int64_t AdamWOptions::stateBytes(int64_t elements) const {
    return quantizes(elements) ? 2 * (elements + 4 * adamw8bit::blockCount(elements)) : 8 * elements;
}

AdamW::AdamW(const std::vector<Member>& members, const AdamWOptions& options) : options_(options) {
    for (const Member& member : members) {
        const Tensor& tensor = member.parameter;
        const bool quantized = options.quantizes(c10::multiply_integers(member.shape));
        groups_[member.groupOptions].push_back({member,
                                                quantized
                                                    ? adamw8bit::emptyState(tensor)
                                                    : NamedTensors{{"exp_avg", at::zeros_like(tensor)},
                                                                   {"exp_avg_sq", at::zeros_like(tensor)},
                                                                   {"step", at::zeros({}, tensor.options())}},
                                                quantized});
        tensor.requires_grad_(true);
    }
}

std::vector<Tensor> AdamW::gradients() const {
    std::map<std::string_view, Tensor> byName;  // so that the sum's rounding does not depend on the grouping
    for (const auto& group : groups_) {
        for (const Slot& slot : group.second) {
            if (slot.parameter.grad().defined()) byName[slot.name] = slot.parameter.grad();
        }
    }
    std::vector<Tensor> tensors;
    tensors.reserve(byName.size());
    for (const auto& entry : byName) tensors.push_back(entry.second);
    return tensors;
}

Tensor AdamW::clipGradNorm(double maxNorm, double lossScale,
                           const std::function<Tensor(const Tensor&)>& globalNorm) {
    const at::NoGradGuard noGrad;
    const std::vector<Tensor> all = gradients();
    if (all.empty()) return at::zeros({});
    Tensor norm = at::stack(normsOf(all)).norm();
    norm = (globalNorm ? globalNorm(norm) : norm) / lossScale;
    if (maxNorm > 0) {
        const Tensor factor = (maxNorm / (norm + 1e-6)).clamp_max(1) / lossScale;
        if (!factor.is_cpu() || factor.item<double>() != 1) at::_foreach_mul_(all, factor);
    } else if (lossScale != 1) {
        at::_foreach_mul_(all, 1 / lossScale);
    }
    return norm;
}

std::set<double> AdamW::lrRatios() const {
    std::set<double> ratios;
    for (const auto& group : groups_) ratios.insert(group.first.lrRatio);
    return ratios;
}

void AdamW::step(double learningRate, double weightDecay) {
    const at::NoGradGuard noGrad;
    for (const auto& [groupOptions, slots] : groups_) {
        const double rate = learningRate * groupOptions.lrRatio;
        const double decay = groupOptions.useWeightDecay ? weightDecay : 0;
        std::map<std::string, std::vector<Tensor>> plain;
        for (const Slot& slot : slots) {
            const Tensor& parameter = slot.parameter;
            if (!parameter.grad().defined()) continue;
            if (slot.isQuantized) {
                adamw8bit::update(parameter, slot.state, options_, rate, decay);
                continue;
            }
            plain["parameter"].push_back(parameter);
            plain["gradient"].push_back(parameter.grad());
            for (const auto& [name, tensor] : slot.state) plain[name].push_back(tensor);
        }
        if (plain.empty()) continue;
        at::_foreach_add_(plain["step"], 1);
        at::_fused_adamw_(plain["parameter"], plain["gradient"], plain["exp_avg"], plain["exp_avg_sq"], {},
                          plain["step"], rate, options_.beta1, options_.beta2, decay, options_.epsilon,
                          /*amsgrad=*/false, /*maximize=*/false);
    }
    zeroGrad();
}

void AdamW::zeroGrad() {
    for (const auto& group : groups_) {
        for (const Slot& slot : group.second) slot.parameter.mutable_grad().reset();
    }
}

NamedTensors AdamW::state() const {
    NamedTensors tensors;
    for (const auto& group : groups_) {
        for (const Slot& slot : group.second) {
            for (const auto& [name, tensor] : slot.state) tensors[slot.name + "." + name] = tensor;
        }
    }
    return tensors;
}

std::map<std::string, Shape> AdamW::stateShapes() const {
    std::map<std::string, Shape> shapes;
    for (const auto& group : groups_) {
        for (const Slot& slot : group.second) {
            const Shape blocks{adamw8bit::blockCount(c10::multiply_integers(slot.shape))};
            for (const auto& [name, tensor] : slot.state)
                shapes[slot.name + "." + name] = name == "step"               ? Shape()
                                                 : name.starts_with("absmax") ? blocks
                                                                              : slot.shape;
        }
    }
    return shapes;
}

}  // namespace reelsmith
