#pragma once

#include <QDateTime>

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// What can be told of a checkpoint without reading its tensors.
struct CheckpointFacts {
    int64_t step = 0;
    std::optional<double> validationLoss;
    int64_t bytes = 0;
    QDateTime saved;
    bool isBest = false;
    bool hasAverage = false;
    bool hasOptimizer = true;
    std::string fault;  ///< why it cannot be used
};

struct CheckpointList {
    std::vector<CheckpointFacts> checkpoints;  ///< newest first
    std::optional<Config> config;              ///< the run's; none if it cannot be read
};

/// Throws BadInput if the folder of checkpoints cannot be listed.
CheckpointList listCheckpoints(const RunFolder& run);

/// What the tools of the Ship page work on.
struct ChosenCheckpoint {
    RunFolder run;
    CheckpointFacts facts;
    std::optional<Config> config;
};

}  // namespace reelsmith
