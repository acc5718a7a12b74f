#pragma once

#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// Where a job starts in a run folder.
struct StartingPoint {
    Config config;  ///< the job's, with a definite seed
    LatestCheckpoint checkpoint;
    std::vector<std::string> changes;  ///< to the run's settings, in words
    std::vector<std::string> warnings;

    int64_t step() const { return checkpoint.manifest ? checkpoint.manifest->step : 0; }
};

/// Checks that `job` can begin or continue a run in `folder`, and binds the networks to its newest sound
/// checkpoint. Writes nothing. Throws BadInput for whatever would replace or falsify the run that is there.
StartingPoint findStartingPoint(const Job& job, const RunFolder& folder);

/// The same for another rank, from the seed and checkpoint that rank 0 has found; `step` is -1 for none.
StartingPoint followStartingPoint(const Job& job, const RunFolder& folder, int64_t seed, int64_t step);

/// Throws BadInput unless `folder` can be written to, or made.
void expectWritable(const Config& config, const RunFolder& folder);

/// The settings in a run's or a checkpoint's config.yaml. Throws BadInput unless they are of this recipe.
Config readStoredConfig(const Schema& schema, const fs::path& folder);

/// Makes a locked folder a run, if it is none, and clears what a dead engine left.
void prepareRunFolder(const Config& config, const RunFolder& folder);

}  // namespace reelsmith
