#pragma once

#include "trainer/engine/step/train_step.h"

namespace reelsmith::gpu {

struct Mode {
    Device device = at::kCPU;
    at::ScalarType precision = at::kFloat;
    bool gradientCheckpointing = false;
};

/// Has the engine's TrainStep accumulate the gradients of the mean of `lossOf` over some micro-batches.
inline void forwardBackward(const Mode& mode, const ParallelStrategy::Backward& backward,
                            const std::function<Tensor(int64_t microBatch)>& lossOf,
                            int64_t microBatches = 1) {
    const Update update{
        .losses = [&](const Batch& batch) { return Losses{{"loss", lossOf(batch.indices.at(0))}}; }};
    Batch batch;
    const auto batchAt = [&](int64_t index) -> const Batch& { return batch = {.indices = {index}}; };
    using enum MemoryPlan::Checkpointing;
    TrainStep step({.device = mode.device, .precision = mode.precision},
                   {.memoryPlan = {mode.gradientCheckpointing ? Selective : None}});
    step.forwardBackward({update, backward}, {microBatches, batchAt});
}

}  // namespace reelsmith::gpu
