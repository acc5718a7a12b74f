#pragma once

#include "trainer/dataloader/encoder_runner.h"
#include "trainer/engine/run_context.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {

/// Writes a run's videos: its previews, and its first batch.
class Previewer {
public:
    Previewer(const RunContext& run, EncoderRunner& encoderRunner);

    /// All ranks render their share, and rank 0 writes them. It replaces any previews of the same step, as
    /// the weights or the prompts may have changed since.
    void render(const TrainState& state) const;
    /// On rank 0. `batches` need no tensors. A failure is only a warning.
    void writeFirstBatch(const std::vector<Batch>& batches) const;

private:
    const RunContext* run_;
    EncoderRunner* encoderRunner_;
    double fps_;
};

}  // namespace reelsmith
