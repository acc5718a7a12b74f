#pragma once

// Gradient checkpointing, as in torch.utils.checkpoint, which the ForwardContext turns on.

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// `forward(inputs)`, as one block, which is the unit of two things:
/// - FSDP and block swapping, with or without checkpointing. The parameters that it reads are gathered for
///   it, forwards and backwards, and freed after.
/// - Gradient checkpointing, if it is on. Only the inputs and any KeptResults are saved, and the backward
///   pass calls `forward` again. So its captures must live until then, every activation must come through
///   `inputs` (undefined ones are fine), and its random draws only from seeds.
Tensor checkpointBlock(const Tensors& inputs, std::function<Tensor(const Tensors&)> forward);

/// `use(make())`, for a `make` as cheap as a norm or an activation. If `use` saves that tensor for the
/// backward pass and ops::rematerializationPays(), it is freed, and `make` is called again then. So its
/// captures must live until then. It is for the inside of a block, must not give the block's result, and must
/// not capture what another one makes. Layers reach it through DeferredTensor.
Tensor rematerialize(std::function<Tensor()> make, const std::function<Tensor(const Tensor&)>& use);

}  // namespace reelsmith
