#pragma once

#include "trainer/engine/compute.h"
#include "trainer/engine/recipe.h"
#include "trainer/optim/adamw.h"
#include "trainer/optim/rate_schedule.h"
#include "trainer/run/metrics.h"

namespace reelsmith {

/// How far a run has come.
struct Position {
    int64_t step = 0;
    int64_t samples = 0;  ///< the loader's position
};

/// A step that was given up before it changed any weight, so that the run can still be saved.
class StepAbandoned : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A recipe's networks with their optimizers: all that a step changes and a checkpoint holds.
class Learner {
public:
    /// The networks must be loaded.
    Learner(Recipe& recipe, const Config& config, Compute compute);

    const Position& position() const { return position_; }

    /// One update of each optimizer, from gradients averaged over `batches`.
    MetricsRow step(const std::vector<Batch>& batches);

    /// Into an existing, empty folder.
    void save(const fs::path& folder) const;
    /// The optimizers and the position. The weights come through bindCheckpoint().
    void restore(const fs::path& folder);

private:
    struct Optimized {
        Update update;
        AdamW optimizer;
    };
    std::map<std::string, double> computeGradients(Optimized& part, const std::vector<Batch>& batches) const;

    std::string recipeName_;
    Compute compute_;
    RateSchedule rate_;
    double clipNorm_;
    std::vector<Network> networks_;
    std::vector<Optimized> parts_;
    Position position_;
};

/// Makes the networks that train load from a checkpoint. Throws BadInput if it does not fit them.
Position bindCheckpoint(Recipe& recipe, const fs::path& folder);

/// Throws BadInput unless the checkpoint has a whole file for each optimizer, which sampling does not need.
void expectOptimizerState(const Recipe& recipe, const fs::path& folder);

/// Reads or initialises every network's tensors.
void loadNetworks(Recipe& recipe, const Config& config, Device device);

}  // namespace reelsmith
