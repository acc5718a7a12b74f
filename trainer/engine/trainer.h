#pragma once

#include "trainer/engine/checkpoint/checkpointer.h"
#include "trainer/engine/reporting/previewer.h"
#include "trainer/engine/reporting/throughput_meter.h"
#include "trainer/engine/request_queue.h"
#include "trainer/engine/schedule.h"
#include "trainer/engine/step/train_step.h"
#include "trainer/engine/validation.h"

namespace reelsmith {

/// The one training loop. It decides the order of things, and its components do them. Every rank runs it, and
/// takes the same branches: whatever could differ between ranks is agreed first.
class Trainer {
public:
    /// The networks must be parallelized, and set to load lazily.
    explicit Trainer(const RunContext& run);
    Trainer(const Trainer&) = delete;
    Trainer& operator=(const Trainer&) = delete;
    ~Trainer() = default;

    ExitCode run();

private:
    Position position() const;
    int64_t step() const { return position().step; }
    /// Loads the model, its optimizers and the checkpoint at the first call.
    TrainState& loadedState();

    // These return false if the run is to stop.
    bool train();
    bool runStartupTask(StartupTask task);
    /// Does not return while the run is paused. `activity` is what it goes back to.
    bool handleRequests(RunState activity);

    /// Nothing if the update was skipped.
    std::optional<MetricsRow> trainStep();
    void runPeriodicTask(PeriodicTask task, MetricsRow& metrics);
    void saveAsync();
    void save();
    void saveAfterFailure(const std::exception& failure);
    ExitCode finish(bool isComplete);

    RunContext run_;
    Seed seed_;
    TaskSchedule schedule_;
    std::optional<TrainState> state_;
    TrainStep trainStep_;
    EncoderRunner encoderRunner_;
    BrokenClips brokenClips_;
    std::unique_ptr<BatchLoader> loader_;
    Validator validator_;
    Previewer previewer_;
    Checkpointer checkpointer_;
    RequestQueue requests_;
    ThroughputMeter throughput_;
};

}  // namespace reelsmith
