#pragma once

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

using Tensors = std::vector<Tensor>;

/// Switches activation checkpointing on or off, for this thread and for as long as it lives.
class Recomputing {
public:
    explicit Recomputing(bool enabled);
    Recomputing(const Recomputing&) = delete;
    Recomputing& operator=(const Recomputing&) = delete;
    ~Recomputing();

private:
    bool before_;
};

/// `compute(inputs)`. With checkpointing on, only the inputs are kept, and the backward pass calls `compute`
/// again. So it must own or outlive what it captures, take every activation through `inputs` (undefined ones
/// are fine), and draw at random only from seeds. The parameters that it reads are found by themselves,
/// and sharded ones are whole only while it runs, forwards or backwards.
Tensor checkpointBlock(const Tensors& inputs, std::function<Tensor(const Tensors&)> compute);

/// `use(make())`, for a `make` as cheap as a norm or an activation. Where `use` would keep that tensor for
/// the backward pass, the CPU frees it and calls `make` again then, so the same holds for its captures. It is
/// for the inside of a block, must not give the block's result, and must not capture what another one makes.
Tensor rematerialize(std::function<Tensor()> make, const std::function<Tensor(const Tensor&)>& use);

/// `use(norm(x))` in that way.
template <typename Norm>
Tensor afterNorm(const Norm& norm, const Tensor& x, const std::function<Tensor(const Tensor&)>& use) {
    return rematerialize([&norm, x] { return norm(x); }, use);
}

}  // namespace reelsmith
