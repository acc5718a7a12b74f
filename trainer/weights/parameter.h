#pragma once

#include "trainer/weights/init.h"
#include "trainer/weights/parameter_provider.h"

namespace reelsmith {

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
};

using ParameterSlots = std::map<std::string, ParameterSlot>;
using NameFilter = std::function<bool(const std::string&)>;

/// A layer's handle on one tensor of a ParameterSet, which must outlive it.
class Parameter {
public:
    /// An undefined tensor, which ATen takes for "no bias".
    Parameter() = default;
    explicit Parameter(const ParameterSlot* slot) : slot_(slot) {}

    /// The tensor, whole and on the device. A sharded or offloaded one is gathered first.
    const Tensor& operator*() const;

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
