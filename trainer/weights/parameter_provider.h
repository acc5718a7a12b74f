#pragma once

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Holds parameters sharded, offloaded or quantised, and makes them whole on the device while layers read
/// them. A unit is the parameters that are gathered together, as in FSDP.
class ParameterProvider {
public:
    ParameterProvider() = default;
    ParameterProvider(const ParameterProvider&) = delete;
    ParameterProvider& operator=(const ParameterProvider&) = delete;
    virtual ~ParameterProvider() = default;

    /// Stores a parameter, whose value `read` gives on the CPU. Returns the tensor that layers will read.
    virtual Tensor load(int unit, const std::string& name, const Shape& shape,
                        const std::function<Tensor()>& read) = 0;
    virtual void unload(int unit) = 0;

    /// Before each read. A unit that is read outside any block stays whole until the backward pass ends.
    virtual void unshard(int unit, bool inBlock) = 0;
    /// At the end of a block that has read these.
    virtual void reshard(const std::vector<int>& units) = 0;
    /// Before the backward pass through that block.
    virtual void preBackward(const std::vector<int>& units) = 0;
};

}  // namespace reelsmith
