#pragma once

#include "trainer/dataloader/batch_loader.h"
#include "trainer/engine/run_context.h"

namespace reelsmith {

/// The micro-batches of one step. Only one has its tensors in memory at a time, however many are accumulated.
class StepBatches {
public:
    StepBatches(const RunContext& run, BatchLoader& loader, int64_t batchSize)
        : run_(&run), loader_(&loader), batchSize_(batchSize) {}

    /// Valid until the next call. Indices first come in order; a later update may ask for them again. Throws
    /// StepAborted, on all ranks, if any cannot load its batch.
    const Batch& at(int64_t index);
    /// Starts to copy the next batch to a GPU. The CPU has nothing to overlap that with.
    void prefetch();

    /// Frees the batch that at() last gave.
    void release();

    /// Those that have been asked for, without their tensors.
    const std::vector<Batch>& drawn() const { return drawn_; }
    /// The time spent in at().
    double waitSeconds() const { return waitSeconds_; }

private:
    const RunContext* run_;
    BatchLoader* loader_;
    int64_t batchSize_;
    std::vector<Batch> drawn_;
    int64_t index_ = -1;
    Batch current_;
    double waitSeconds_ = 0;
};

}  // namespace reelsmith
