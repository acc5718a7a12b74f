#pragma once

#include "trainer/dataloader/encoder_runner.h"
#include "trainer/engine/step/train_step.h"
#include "trainer/estimate/dry_run/dry_run.h"
#include "trainer/estimate/dry_run/shard_tracer.h"
#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

namespace reelsmith {

/// Runs the engine's own steps on another instance of a job's recipe, whose tensors are fake, and traces
/// them. This thread is in FakeTensorMode while it lives.
class FakeTrainer {
public:
    /// `config` takes the place of the job's.
    FakeTrainer(const Job& job, const Config& config, const Job::RecipeFactory& makeRecipe);

    Recipe& recipe() { return *recipe_; }
    EncoderRunner& encoderRunner() { return encoderRunner_; }
    /// In the order of the recipe's.
    const std::vector<DryRun::NetworkInfo>& networks() const { return networks_; }

    AllocationTrace trace(const std::function<void()>& activity);
    /// The memory of a step at which every update is due, and the work of the mean step. The optimizers are
    /// left out, so that one trace serves for any kind of them and any sharding.
    AllocationTrace traceTrainStep(const ExampleSample& example, int64_t batchSize, int64_t microBatches);
    /// The most in one forward pass of those steps.
    int64_t checkpointableBlocks() const { return checkpointableBlocks_; }
    /// As in DryRun, for those steps.
    int64_t idleCopyBytes() const { return idleCopyBytes_; }
    AllocationTrace traceValidationStep(const ExampleSample& example, int64_t batchSize);
    AllocationTrace tracePreviews(const Subset& examples);

private:
    Log silent_;
    Compute compute_;
    ShardTracer shardTracer_;
    std::unique_ptr<Recipe> recipe_;  // before the mode, as its constructor may read values from files
    FakeTensorMode fakeTensors_;
    EncoderRunner encoderRunner_;
    TrainStep trainStep_;
    bool keepsWeightCopies_;
    int64_t checkpointableBlocks_ = 0;
    int64_t idleCopyBytes_ = 0;
    std::vector<DryRun::NetworkInfo> networks_;
    std::vector<Tensor> trained_;
};

}  // namespace reelsmith
