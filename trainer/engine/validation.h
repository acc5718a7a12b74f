#pragma once

#include "trainer/dataloader/batch_loader.h"
#include "trainer/engine/run_context.h"
#include "trainer/engine/step/metric_means.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {

/// Each held-out clip's draws, bucket by bucket. They are the same at every call and in every run, so that
/// only the weights make a difference to the loss.
std::vector<SampleRequest> validationRequests(const Job& job);

/// A digest of what, apart from the weights, decides the validation loss and may change when a run is
/// continued.
std::string validationSetup(const Job& job);

/// Takes the mean loss over validationRequests(), with the EMA weights if there are any.
class Validator {
public:
    using Metrics = decltype(MetricsRow::values);

    Validator(const RunContext& run, EncoderRunner& encoderRunner);

    /// On all ranks. Logs the result, and returns "val_loss", its parts and the recipe's baseline; or
    /// nothing, if no clips are held out.
    Metrics validate(const TrainState& state);
    /// If that step was the last to be validated.
    std::optional<double> lossAt(int64_t step) const;

private:
    /// Of this rank's share of the clips.
    MetricMeans localMeans();

    const RunContext* run_;
    EncoderRunner* encoderRunner_;
    BrokenClips brokenClips_;
    std::optional<LossBaseline> baseline_;
    int64_t batchSize_;
    int64_t numWorkers_;
    bool hasPerNodeClips_;
    std::optional<std::pair<int64_t, double>> latest_;  // a step and its loss
};

}  // namespace reelsmith
