#pragma once

#include "trainer/engine/batch_loader.h"

namespace reelsmith {

/// The batches of one step. Only one has its tensors in memory at a time, however many are accumulated.
class StepBatches {
public:
    StepBatches(BatchLoader& loader, int64_t batchSize) : loader_(&loader), batchSize_(batchSize) {}

    /// Whether at() has nothing to load.
    bool holds(int64_t index) const { return index == index_; }
    /// Valid until the next call. Indices first come in order; a later update may ask for them again.
    const Batch& at(int64_t index);

    /// Those that have been asked for, without their tensors.
    const std::vector<Batch>& drawn() const { return drawn_; }

private:
    BatchLoader* loader_;
    int64_t batchSize_;
    std::vector<Batch> drawn_;
    int64_t index_ = -1;
    Batch current_;
};

}  // namespace reelsmith
