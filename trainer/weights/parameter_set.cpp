#include "trainer/weights/parameter_set.h"

namespace reelsmith {

Parameter ParameterSet::declare(const std::string& name, ParameterSlot slot) {
    const auto [entry, isNew] = slots_.emplace(name, std::move(slot));
    if (!isNew) throw std::logic_error("two layers declare " + name);
    names_.push_back(name);
    return Parameter(&entry->second);
}

void ParameterSet::freeze(const NameFilter& chosen) {
    for (auto& [name, slot] : slots_) slot.isTrainable = slot.isTrainable && !chosen(name);
}

std::map<std::string, Shape> ParameterSet::shapes() const {
    std::map<std::string, Shape> result;
    for (const auto& [name, slot] : slots_) result[name] = slot.shape;
    return result;
}

int64_t ParameterSet::numel() const {
    int64_t count = 0;
    for (const auto& entry : slots_) count += c10::multiply_integers(entry.second.shape);
    return count;
}

NamedTensors ParameterSet::tensors() const {
    NamedTensors result;
    for (const auto& [name, slot] : slots_) result[name] = slot.value;
    return result;
}

}  // namespace reelsmith
