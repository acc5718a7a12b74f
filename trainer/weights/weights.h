#pragma once

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// A scope of keys, like candle's VarBuilder: a module's place in a ParameterSet, through which it declares
/// its parameters. It holds no tensor. `w / "down_blocks" / 0` spells the key prefix "down_blocks.0".
class Weights {
public:
    explicit Weights(ParameterSet& set, std::string prefix = {}) : set_(&set), prefix_(std::move(prefix)) {}

    Weights operator/(const std::string& name) const { return Weights(*set_, prefix_ + name + "."); }
    Weights operator/(int64_t index) const { return *this / std::to_string(index); }

    /// As register_parameter().
    Parameter parameter(const std::string& name, Shape shape, Init init) const;
    /// The same for the weight of a matmul or a convolution, which may be stored in fewer bits while frozen.
    Parameter matmulWeight(const std::string& name, Shape shape, Init init) const;
    /// One of the two matrices of a LoRA, which no file has to hold.
    Parameter loraWeight(const std::string& name, Shape shape, Init init) const;
    /// As register_buffer(): a tensor that never trains, and comes from `formula` unless a file has it.
    Parameter buffer(const std::string& name, Shape shape, std::function<Tensor()> formula) const;

    /// Marks this module as one checkpointBlock(), whose parameters are sharded and offloaded together.
    void markBlock() const { set_->layout.addBlock(prefix_); }
    /// Marks this module, with `others`, as the network's next layer, for layer-wise learning-rate decay.
    Weights asNextLayer(std::initializer_list<Weights> others = {}) const;

    const std::string& prefix() const { return prefix_; }
    ParameterSet& set() const { return *set_; }

private:
    ParameterSet* set_;
    std::string prefix_;
};

}  // namespace reelsmith
