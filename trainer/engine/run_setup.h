#pragma once

#include "trainer/engine/job.h"
#include "trainer/engine/learner.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Where a job starts in a run folder.
struct StartingPoint {
    std::optional<fs::path> checkpoint;
    Position position;
    std::vector<std::string> changes;  ///< to the run's settings, in words
};

/// Checks that `job` can begin or continue a run in `folder`, and binds the networks to its newest
/// checkpoint. Writes nothing. Throws BadInput for whatever would replace or falsify the run that is there.
StartingPoint findStartingPoint(const Job& job, const RunFolder& folder);

/// Throws BadInput unless `folder` can be written to, or made.
void expectWritable(const Config& config, const RunFolder& folder);

/// Makes a locked folder ready for an engine: stores the config, and clears what a dead engine left.
void prepareRunFolder(const Config& config, const RunFolder& folder);

}  // namespace reelsmith
