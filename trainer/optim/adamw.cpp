#include "trainer/optim/adamw.h"

#include <ATen/core/grad_mode.h>

#include "trainer/ops/ops.h"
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
    gradScale_ = (maxNorm > 0 ? (maxNorm / (norm + 1e-6)).clamp_max(1) : at::ones_like(norm)) / lossScale;
    if (gradScale_.is_cpu() ? gradScale_.item<double>() == 1 : maxNorm == 0 && lossScale == 1)
        gradScale_.reset();
    return norm;
}

std::set<double> AdamW::lrRatios() const {
    std::set<double> ratios;
    for (const auto& group : groups_) ratios.insert(group.first.lrRatio);
    return ratios;
}

void AdamW::step(double learningRate, double weightDecay, const WeightCopies& copies) {
    const at::NoGradGuard noGrad;
    for (const auto& [groupOptions, slots] : groups_) {
        const double rate = learningRate * groupOptions.lrRatio;
        const double decay = groupOptions.useWeightDecay ? weightDecay : 0;
        ops::AdamWTensors plain;
        Tensors quantizedGrads;
        for (const Slot& slot : slots) {
            const Tensor& parameter = slot.parameter;
            if (!parameter.grad().defined()) continue;
            if (slot.isQuantized) {
                quantizedGrads.push_back(parameter.grad());
                continue;
            }
            plain.params.push_back(parameter);
            plain.grads.push_back(parameter.grad());
            plain.expAvgs.push_back(slot.state.at("exp_avg"));
            plain.expAvgSqs.push_back(slot.state.at("exp_avg_sq"));
            plain.steps.push_back(slot.state.at("step"));
            plain.copies.push_back(copies.find(parameter));
        }
        if (!plain.params.empty())
            ops::adamW(plain, gradScale_, rate, options_.beta1, options_.beta2, options_.epsilon, decay);
        if (gradScale_.defined() && !quantizedGrads.empty()) at::_foreach_mul_(quantizedGrads, gradScale_);
        for (const Slot& slot : slots) {
            if (slot.isQuantized && slot.parameter.grad().defined())
                adamw8bit::update(slot.parameter, slot.state, options_, rate, decay);
        }
    }
    zeroGrad();
}

void AdamW::zeroGrad() {
    gradScale_.reset();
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
