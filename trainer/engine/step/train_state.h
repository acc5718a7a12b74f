#pragma once

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"
#include "trainer/optim/adamw.h"
#include "trainer/optim/ema.h"
#include "trainer/optim/grad_scaler.h"
#include "trainer/plan/schedules.h"
#include "trainer/run/metrics/metrics.h"

namespace reelsmith {

/// How far a run has come.
struct Position {
    int64_t step = 0;
    int64_t samples = 0;  ///< the loader's position
};

/// A failure that changed no weight, so that the run can still be saved.
class StepAborted : public CollectiveFailure {
public:
    using CollectiveFailure::CollectiveFailure;
};

/// Too many updates in a row were not finite. Such weights must not be what the run continues from.
class Diverged : public CollectiveFailure {
public:
    using CollectiveFailure::CollectiveFailure;
};

/// The tensors that train, by network. Throws ConfigError.
std::map<std::string, TrainableParams> selectTrainableParameters(Recipe& recipe, const Config& config);

/// The batches of one step, which are asked for one at a time.
struct MicroBatches {
    int64_t count = 1;
    /// In order, for each update. The batch need only live until the next call.
    std::function<const Batch&(int64_t index)> batchAt;
    /// Called when a batch's passes are queued on the device, before the host waits for them.
    std::function<void()> prefetch = [] {};
};

/// A recipe's networks with their optimizers: all that a step changes and a checkpoint holds. All ranks make
/// the same calls.
class TrainState {
public:
    /// The networks must be placed and loaded. `config` and `strategy` must outlive this.
    TrainState(Recipe& recipe, const Config& config, Compute compute, const Plan& plan,
               ParallelStrategy& strategy);

    const Position& position() const { return position_; }

    /// One update of each optimizer that is due, from gradients averaged over `batches` and ranks. If the
    /// first is skipped for a loss or gradient that is not finite, the batches are spent, but there is no
    /// step and no row.
    std::optional<MetricsRow> step(const MicroBatches& batches);

    /// Runs `work` with the weights by which the run is judged: the averages, if they are kept and wanted.
    void withEmaWeights(const std::function<void()>& work) const;

    /// Adds the position and the counters to `manifest`. Only rank 0 gets the call to `use`.
    void snapshot(Manifest manifest, const std::function<void(Snapshot)>& use) const;
    /// All but the weights themselves, which come through bindCheckpoint().
    void restore(const fs::path& folder, const Manifest& manifest);

private:
    struct Optimized {
        Update update;
        AdamW optimizer;
        ParallelStrategy::Backward backward;
        LrSchedule rate;
        std::vector<const ParameterSet*> networks;
        GradScaler scaler;
        int64_t updates = 0;  // its place in the schedules
        int64_t skipped = 0;
        int64_t faultsInARow = 0;
    };
    struct Gradients {
        std::map<std::string, double> values;
        std::vector<std::string> suspects;  // the clips to blame, if a value is not finite
        int64_t samples = 0;                // on this rank
    };

    Gradients computeGradients(Optimized& part, const MicroBatches& batches) const;
    bool admit(Optimized& part, const Gradients& gradients);
    void apply(Optimized& part, std::map<std::string, double> values, MetricsRow& row);
    void startAveragesIfDue();
    std::map<std::string, LocalShards> files() const;

    const Config* config_;
    ParallelStrategy* strategy_;
    Compute compute_;
    int64_t totalSteps_;
    WeightDecaySchedule decay_;
    int64_t averagingStart_;
    std::map<std::string, LocalShards> trained_;  // by network
    std::set<std::string> averaged_;
    std::map<std::string, Ema> averages_;
    std::vector<Optimized> parts_;
    Position position_;
};

}  // namespace reelsmith
