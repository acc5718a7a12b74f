#pragma once

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// The content of history.json: the run's id, and the settings that each range of steps was trained with.
struct History {
    struct Segment {
        int64_t afterStep = 0;
        std::map<std::string, std::string> settings;  ///< as YAML
        std::string dataDigest;
    };

    /// Without the file, reconstructs what it can from the checkpoints and the config.
    static History read(const RunFolder& run, const Schema& schema);
    void write(const RunFolder& run) const;

    /// Records that the steps after `step` use `config`, replacing any later segments. An empty `dataDigest`
    /// means that the dataset is unchanged.
    void continueFrom(int64_t step, const Config& config, std::string dataDigest = {});

    std::string runId;              ///< also in the manifest of each checkpoint
    std::vector<Segment> segments;  ///< in order, each until the next
};

/// History::runId, or nothing if there is no readable history.json.
std::string readRunId(const RunFolder& run);

}  // namespace reelsmith
