#include "trainer/ops/weight_copies.h"

#include <ATen/autocast_mode.h>

#include "trainer/weights/forward_context.h"

namespace reelsmith {

void WeightCopies::admit(const ParameterSet& network, bool onlySmall) {
    if (!networks_.insert(&network).second) return;
    for (const std::string& name : network.names()) {
        const Tensor& parameter = network.tensor(name);
        const bool isWanted = requiresGrad(parameter) && (!onlySmall || isLoraKey(name));
        if (isWanted || (parameter.defined() && parameter.dim() == 1))
            entries_[parameter.storage().unsafeGetStorageImpl()] = {parameter};
    }
}

void WeightCopies::clear() {
    networks_.clear();
    entries_.clear();
}

Tensor WeightCopies::get(const Tensor& weight, at::ScalarType dtype, at::MemoryFormat format) {
    const auto found = entries_.find(weight.storage().unsafeGetStorageImpl());
    if (found == entries_.end()) return {};
    auto& [parameter, copy] = found->second;
    if (weight.numel() != parameter.numel() || !weight.is_contiguous()) return {};
    if (!copy.defined()) copy = weight.detach().to(dtype, false, false, format);
    return copy.sizes() == weight.sizes() && copy.scalar_type() == dtype && copy.is_contiguous(format)
               ? copy
               : Tensor();
}

Tensor WeightCopies::find(const Tensor& parameter) const {
    const auto found = entries_.find(parameter.storage().unsafeGetStorageImpl());
    return found == entries_.end() ? Tensor() : found->second.copy;
}

Tensor ops::castWeight(const Tensor& weight, at::ScalarType dtype, at::MemoryFormat format) {
    if (!weight.defined() || weight.scalar_type() == dtype) return weight;
    const at::NoGradGuard noGrad;
    WeightCopies* copies = ForwardContext::current().weightCopies;
    if (Tensor copy = copies != nullptr ? copies->get(weight, dtype, format) : Tensor(); copy.defined())
        return copy;
    if (format == at::MemoryFormat::Contiguous)  // sampling keeps autocast's casts
        return at::autocast::cached_cast(dtype, weight, weight.device().type());
    return weight.to(dtype, false, false, format);
}

}  // namespace reelsmith
