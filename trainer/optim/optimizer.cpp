#include "trainer/optim/optimizer.h"

#include <ATen/core/grad_mode.h>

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

Tensors tensorOfEach(const auto& slots, const auto& tensorOf) {
    Tensors tensors(slots.size());
    std::ranges::transform(slots, tensors.begin(), tensorOf);
    return tensors;
}

}  // namespace

Optimizer::Optimizer(const std::vector<Member>& members,
                     const std::function<NamedTensors(const Member&)>& emptyState) {
    slots_.reserve(members.size());
    for (const Member& member : members) {
        slots_.push_back({member, emptyState(member)});
        member.parameter.requires_grad_(true);
    }
}

Tensor Optimizer::clipGradNorm(double maxNorm, double lossScale,
                               const std::function<Tensor(const Tensor&)>& globalNorm) {
    const at::NoGradGuard noGrad;
    std::map<std::string_view, Tensor> byName;  // so that the sum's rounding does not depend on the order
    for (const Slot& slot : slots_) {
        if (slot.parameter.grad().defined()) byName[slot.name] = slot.parameter.grad();
    }
    Tensors all;
    all.reserve(byName.size());
    for (const auto& entry : byName) all.push_back(entry.second);
    if (all.empty()) return at::zeros({});
    Tensor norm = at::stack(normsOf(all)).norm();
    norm = (globalNorm ? globalNorm(norm) : norm) / lossScale;
    gradScale_ = (maxNorm > 0 ? (maxNorm / (norm + 1e-6)).clamp_max(1) : at::ones_like(norm)) / lossScale;
    if (gradScale_.is_cpu() ? gradScale_.item<double>() == 1 : maxNorm == 0 && lossScale == 1)
        gradScale_.reset();
    return norm;
}

void Optimizer::step(double learningRate, double weightDecay, const WeightCopies& copies) {
    const at::NoGradGuard noGrad;
    update(learningRate, weightDecay, gradScale_, copies);
    zeroGrad();
}

void Optimizer::zeroGrad() {
    gradScale_.reset();
    for (const Slot& slot : slots_) slot.parameter.mutable_grad().reset();
}

std::set<double> Optimizer::lrRatios() const {
    std::set<double> ratios;
    for (const Slot& slot : slots_) ratios.insert(slot.groupOptions.lrRatio);
    return ratios;
}

NamedTensors Optimizer::state() const {
    NamedTensors tensors;
    for (const Slot& slot : slots_) {
        for (const auto& [key, tensor] : slot.state) tensors[slot.name + "." + key] = tensor;
    }
    return tensors;
}

std::map<std::string, Shape> Optimizer::stateShapes() const {
    std::map<std::string, Shape> shapes;
    for (const auto& [name, tensor] : state()) shapes[name] = tensor.sizes().vec();
    for (const Slot& slot : slots_) {
        for (const auto& entry : slot.state)
            shapes[slot.name + "." + entry.first] = fullShape(slot, entry.first);
    }
    return shapes;
}

Shape Optimizer::fullShape(const Slot& slot, const std::string& key) const {
    const Tensor& tensor = slot.state.at(key);
    return tensor.sizes() == slot.parameter.sizes() ? slot.shape : tensor.sizes().vec();
}

std::map<ParamGroupOptions, Optimizer::SlotList> Optimizer::slotsToUpdate() const {
    std::map<ParamGroupOptions, SlotList> groups;
    for (const Slot& slot : slots_) {
        if (slot.parameter.grad().defined()) groups[slot.groupOptions].push_back(&slot);
    }
    return groups;
}

std::vector<Optimizer::SlotList> Optimizer::inChunks(const SlotList& slots) {
    constexpr int64_t maxElements = int64_t{1} << 23U;
    std::vector<SlotList> chunks;
    int64_t elements = 0;
    for (const Slot* slot : slots) {
        elements += slot->parameter.numel();
        if (chunks.empty() || elements > maxElements) {
            chunks.emplace_back();
            elements = slot->parameter.numel();
        }
        chunks.back().push_back(slot);
    }
    return chunks;
}

Tensors Optimizer::parametersOf(const SlotList& slots) {
    return tensorOfEach(slots, &Slot::parameter);
}

Tensors Optimizer::gradientsOf(const SlotList& slots) {
    return tensorOfEach(slots, [](const Slot* slot) { return slot->parameter.grad(); });
}

Tensors Optimizer::stateOf(const SlotList& slots, const std::string& key) {
    return tensorOfEach(slots, [&](const Slot* slot) { return slot->state.at(key); });
}

}  // namespace reelsmith
