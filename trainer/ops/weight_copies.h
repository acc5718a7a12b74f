#pragma once

#include <set>
#include <unordered_map>

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// The 16-bit copies of fp32 parameters that a GPU's products read. Autocast would make them at each use.
/// Here each is made at its first, and the optimizer writes it again with the parameter. So whatever else
/// changes a parameter must clear() them first.
class WeightCopies {
public:
    /// Its biases and adapters may have copies and, unless `onlySmall`, all else that trains. None may be
    /// sharded.
    void admit(const ParameterSet& network, bool onlySmall);
    void clear();

    /// Of a parameter, or of a reshaped view of one. Undefined if it was not admitted.
    Tensor get(const Tensor& weight, at::ScalarType dtype, at::MemoryFormat format);
    /// Undefined if nothing has asked for one.
    Tensor find(const Tensor& parameter) const;

private:
    struct Entry {
        Tensor parameter;
        Tensor copy;
    };
    std::set<const ParameterSet*> networks_;
    std::unordered_map<const c10::StorageImpl*, Entry> entries_;
};

namespace ops {

/// `weight` in `dtype`, through the WeightCopies of the ForwardContext if it has any. It records no gradient.
Tensor castWeight(const Tensor& weight, at::ScalarType dtype,
                  at::MemoryFormat format = at::MemoryFormat::Contiguous);

}  // namespace ops
}  // namespace reelsmith
