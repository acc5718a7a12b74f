#pragma once

#include "trainer/engine/device/compute.h"
#include "trainer/engine/failures.h"
#include "trainer/engine/setup/memory_plan.h"
#include "trainer/engine/step/flop_counter.h"
#include "trainer/engine/step/train_state.h"
#include "trainer/run/metrics/metrics.h"

namespace reelsmith {

/// The batches over which one step accumulates gradients; `count` is gradient_accumulation_steps.
struct MicroBatches {
    int64_t count = 1;
    /// Called in order, for each update. The batch need only live until the next call.
    std::function<const Batch&(int64_t index)> batchAt;
    /// Called when a batch's passes are queued on the device, before the host waits for them.
    std::function<void()> prefetch = [] {};
};

/// The training step. For each of the recipe's updates that is due:
///
///     for each micro-batch: forward, backward
///     clip the gradients; average the losses over ranks; skip the update if they are not finite
///     optimizer step; EMA update; zero_grad
///
/// Each part is a profiler range. All ranks make the same calls.
class TrainStep {
public:
    struct Options {
        MemoryPlan memoryPlan;
        /// If memory runs out on a single rank, checkpoint every block in full, and take the step again.
        bool mayRecomputeMore = false;
        bool fp8Products = false;
        int64_t maxConsecutiveSkips = 1;
        bool countsFlops = false;
        /// Formats the message of StepAborted.
        std::function<std::string(const std::exception&)> describeError = messageOf;

        static Options from(const Config& config, Device device);
    };

    struct Result {
        MetricsRow metrics;
        double flops = 0;  ///< this rank's model FLOPs, if they are counted
    };

    /// What an update's passes gave on this rank. The tensors are scalars on the device.
    struct AccumulatedLosses {
        /// Each is summed over the micro-batches that have it, and divided by the number of all.
        NamedTensors meanLosses;
        std::map<std::string, int64_t> batchesWith;                 ///< each of those
        std::vector<std::pair<Tensor, TextList>> lossesAndSources;  ///< of each micro-batch
        int64_t samples = 0;
        double flops = 0;
        int64_t checkpointableBlocks = 0;  ///< of the last forward pass
    };

    TrainStep(Compute compute, Options options)
        : compute_(std::move(compute)), options_(std::move(options)) {}

    /// If the first update is skipped, the batches are spent, but there is no step and no result.
    std::optional<Result> operator()(TrainState& state, const MicroBatches& batches);

    /// The part of the step that needs no optimizer: adds the gradients of the mean loss, times `lossScale`,
    /// to those of the parameters. It does not wait for the device.
    AccumulatedLosses forwardBackward(const PreparedUpdate& prepared, const MicroBatches& batches,
                                      double lossScale = 1);

private:
    struct Gradients {
        std::map<std::string, double> metrics;  // the losses and "grad_norm", averaged over ranks
        TextList suspects;                      // the clips to blame, if one of those is not finite
        int64_t samples = 0;
        double flops = 0;
    };

    bool scalesLoss() const { return compute_.precision == at::kHalf; }
    Losses forward(const PreparedUpdate& prepared, const Batch& batch, int64_t& blocksRun) const;
    Gradients computeGradients(TrainState& state, UpdateState& optim, const MicroBatches& batches);
    Gradients computeGradientsOrAbort(TrainState& state, UpdateState& optim, const MicroBatches& batches);
    /// Returns false if there is nothing more to recompute, or that is not allowed.
    bool recomputeMore(Log& log);
    /// Throws Diverged.
    void skipUpdate(TrainState& state, UpdateState& optim, const Gradients& gradients) const;
    /// Adds the learning rates and the like to `metrics`.
    void applyUpdate(TrainState& state, UpdateState& optim, std::map<std::string, double>& metrics) const;

    Compute compute_;
    Options options_;
    FlopCounter flopCounter_;
};

}  // namespace reelsmith
