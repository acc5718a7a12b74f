#pragma once

#include "trainer/engine/run_context.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {

/// Saves a TrainState: all ranks take part in the snapshot, and rank 0's CheckpointSaver writes it.
class Checkpointer {
public:
    explicit Checkpointer(const RunContext& run);

    /// Returns once training can go on; the writing may not have ended. If `step` is saved
    /// already, `state` is not called, so that the model need not be loaded.
    void saveAsync(int64_t step, const std::function<const TrainState&()>& state,
                   std::optional<double> validationLoss);
    /// Returns once the last checkpoint is on the disk. If that failed, all ranks throw.
    void wait() const;
    /// Exempts the checkpoint of `step` from pruning, if it is the latest.
    void pin(int64_t step) const;

private:
    const RunContext* run_;
    std::optional<int64_t> savedStep_;  // of the checkpoint that this process began with or last wrote
};

}  // namespace reelsmith
