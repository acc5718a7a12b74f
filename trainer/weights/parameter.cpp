#include "trainer/weights/parameter.h"

#include <algorithm>

#include "trainer/weights/forward_context.h"

namespace reelsmith {

Tensor Parameter::operator*() const {
    if (slot_ == nullptr) return {};
    Tensor value = withoutFrozenAdapters();
    for (const auto& [down, up, scale] : frozenAdapters()) {
        const Tensor product = up.to(at::kFloat).mm(down.to(at::kFloat));
        value = value.add(product.view(value.sizes()), scale).to(value.scalar_type());
    }
    return value;
}

Tensor Parameter::withoutFrozenAdapters() const {
    BlockParameters* block = ForwardContext::current().block;
    if (slot_->provider != nullptr) slot_->provider->unshard(slot_->unit, /*inBlock=*/block != nullptr);
    if (block != nullptr) block->add(*slot_);
    Tensor value = slot_->value;
    for (const auto& [tensor, scale] : slot_->frozenDelta.wholes)
        value = value.add(tensor.to(value.scalar_type()), scale);
    return value;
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
