#include "trainer/weights/parameter.h"

#include <algorithm>

#include "trainer/weights/forward_context.h"

namespace reelsmith {

const Tensor& Parameter::operator*() const {
    static const Tensor undefined;
    if (slot_ == nullptr) return undefined;
    BlockParameters* block = ForwardContext::current().block;
    if (slot_->provider != nullptr) slot_->provider->unshard(slot_->unit, /*inBlock=*/block != nullptr);
    if (block != nullptr) block->add(*slot_);
    return slot_->value;
}

void BlockParameters::add(const ParameterSlot& slot) {
    const auto isSame = [&](const Tensor& tensor) { return tensor.is_same(slot.value); };
    if (slot.value.requires_grad() && std::ranges::none_of(trainable, isSame))
        trainable.push_back(slot.value);
    if (slot.provider == nullptr) return;
    provider = slot.provider;
    if (std::ranges::count(units, slot.unit) == 0) units.push_back(slot.unit);
}

}  // namespace reelsmith
