#pragma once

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/recipe.h"
#include "trainer/optim/ema.h"
#include "trainer/optim/grad_scaler.h"
#include "trainer/optim/optimizer_options.h"
#include "trainer/plan/schedules.h"

namespace reelsmith {

/// How far a run has come.
struct Position {
    int64_t step = 0;
    int64_t samples = 0;  ///< drawn by all ranks together, also for updates that were skipped
};

/// A recipe's Update, made ready for the parallel strategy, as by accelerate's prepare().
struct PreparedUpdate {
    Update update;
    ParallelStrategy::Backward backward;        ///< loss.backward(), from ParallelStrategy::makeBackward()
    std::vector<const ParameterSet*> networks;  ///< those that the update trains
    WeightCopies* weightCopies = nullptr;       ///< if its optimizer keeps them up to date

    static PreparedUpdate of(Recipe& recipe, Update update, ParallelStrategy::Backward backward);
};

/// An Update's optimizer, with its schedules and counters.
struct UpdateState {
    PreparedUpdate prepared;
    std::unique_ptr<Optimizer> optimizer;
    LrSchedule lr;
    WeightDecaySchedule weightDecay;
    double maxGradNorm = 0;  ///< 0 for no clipping
    GradScaler scaler;
    int64_t updates = 0;
    int64_t skipped = 0;
    int64_t consecutiveFailures = 0;  ///< skipped for a value that is not finite, other than by fp16 overflow

    /// Where the schedules are at the next update.
    int64_t nextScheduleStep() const {
        return std::min((updates + 1) * prepared.update.every, lr.totalSteps);
    }
};

/// All that a step changes and a checkpoint holds: the trained weights, their optimizers and EMAs, and the
/// position. All ranks make the same calls.
class TrainState {
public:
    /// The networks must be parallelized and loaded. `strategy` must outlive this.
    TrainState(Recipe& recipe, const Config& config, const Plan& plan, ParallelStrategy& strategy);

    ParallelStrategy& strategy() const { return *strategy_; }
    const Position& position() const { return position_; }
    /// In the order of the recipe's updates, without those that have nothing to train.
    std::vector<UpdateState>& optimizers() { return optimizers_; }
    const WeightCopies& weightCopies() const { return *weightCopies_; }

    /// Also starts the EMAs, if `position` is where they begin.
    void advanceTo(const Position& position);

    /// Must come before weights change, as an offloaded EMA may still be reading them.
    void waitForEma() const;
    void updateEma(const std::vector<std::string>& networks) const;
    /// Runs `work` with the EMA weights swapped in, if there are any and `ema.use` is on. It frees the
    /// WeightCopies, whose memory `work` may need.
    void withEmaWeights(const std::function<void()>& work) const;

    /// Adds the position and the counters to `manifest`. Only rank 0 gets the call to `use`.
    void snapshot(Manifest manifest, const std::function<void(Snapshot)>& use) const;
    /// All but the weights themselves, which come through bindCheckpoint().
    void restore(const fs::path& folder, const Manifest& manifest);

private:
    std::map<std::string, LocalShards> checkpointFiles() const;

    ParallelStrategy* strategy_;
    std::string recipeName_;
    int64_t totalSteps_;
    EmaOptions emaOptions_;
    int64_t emaStartStep_;
    std::map<std::string, LocalShards> trained_;  // by network
    std::set<std::string> emaNetworks_;
    std::map<std::string, Ema> emas_;  // by network, once started
    std::vector<UpdateState> optimizers_;
    std::unique_ptr<WeightCopies> weightCopies_ = std::make_unique<WeightCopies>();
    Position position_;
};

}  // namespace reelsmith
