#pragma once

#include <QDateTime>

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// What is known of a checkpoint without reading its tensors.
struct CheckpointInfo {
    int64_t step = 0;
    std::optional<double> validationLoss;
    int64_t bytes = 0;
    QDateTime saved;
    bool isBest = false;
    bool hasEma = false;
    bool hasOptimizer = true;
    TextList previewPictures;  ///< the keys of those that its model takes
    std::string errorString;   ///< why it cannot be used
};

struct CheckpointList {
    std::vector<CheckpointInfo> checkpoints;  ///< newest first
    std::optional<Config> config;             ///< the run's; none if it cannot be read
};

/// Throws BadInput if the folder of checkpoints cannot be listed.
CheckpointList listCheckpoints(const RunFolder& run);

/// What the cards of the Ship page act on.
struct SelectedCheckpoint {
    RunFolder run;
    CheckpointInfo info;
    std::optional<Config> config;
};

}  // namespace reelsmith
