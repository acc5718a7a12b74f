#pragma once

#include "trainer/weights/init.h"
#include "trainer/weights/parameter_provider.h"

namespace reelsmith {

/// What LoRAs that do not train add to a parameter. Its value is left as it is, so it may be quantised or
/// sharded.
struct FrozenDelta {
    /// Adds `scale` × up × down.
    struct Adapter {
        Tensor down;  ///< [rank,in]
        Tensor up;    ///< [out,rank]
        double scale = 1;
    };
    /// Adds `scale` × `tensor`, which has the parameter's shape.
    struct Whole {
        Tensor tensor;
        double scale = 1;
    };

    std::vector<Adapter> adapters;
    std::vector<Whole> wholes;
};

/// What a layer has declared of one parameter, and its value while it is loaded.
struct ParameterSlot {
    Shape shape;
    Init init;
    bool isMatmulWeight = false;  ///< only read by a matmul or a convolution, so autocast casts it
    bool isOptional = false;      ///< no file has to hold it
    bool isTrainable = true;
    Tensor value;
    ParameterProvider* provider = nullptr;  ///< null for a plain fp32 tensor on the device
    int unit = 0;                           ///< of the provider
    FrozenDelta frozenDelta;                ///< empty outside previews
};

using ParameterSlots = std::map<std::string, ParameterSlot>;
using NameFilter = std::function<bool(const std::string&)>;

/// A layer's handle on one tensor of a ParameterSet, which must outlive it.
class Parameter {
public:
    /// An undefined tensor, which ATen takes for "no bias".
    Parameter() = default;
    explicit Parameter(const ParameterSlot* slot) : slot_(slot) {}

    /// The tensor, whole and on the device. A sharded or offloaded one is gathered first, and any
    /// FrozenDelta is added.
    Tensor operator*() const;

    // For a layer that applies the adapters to its input, where the weight's dtype cannot round them away.
    Tensor withoutFrozenAdapters() const;
    const std::vector<FrozenDelta::Adapter>& frozenAdapters() const { return slot_->frozenDelta.adapters; }

private:
    const ParameterSlot* slot_ = nullptr;
};

/// The parameters that one run of a block has read.
struct BlockParameters {
    std::vector<Tensor> trainable;          ///< each once, in the order of first use
    ParameterProvider* provider = nullptr;  ///< null if none of them has one
    std::vector<int> units;                 ///< of the provider

    void add(const ParameterSlot& slot);
};

}  // namespace reelsmith
