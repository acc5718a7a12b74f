#pragma once

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// The content of history.json: which run this is, and what settings each of its steps was trained with.
struct History {
    struct Segment {
        int64_t afterStep = 0;
        std::map<std::string, std::string> settings;  ///< as YAML
        std::string dataDigest;
    };

    /// For a run without the file, as much as its checkpoints and its config tell.
    static History read(const RunFolder& run, const Schema& schema);
    void write(const RunFolder& run) const;

    /// Says that the steps after `step` are trained with `config`, in place of any that were made before.
    /// Without a `dataDigest`, the data is the same as until then.
    void continueFrom(int64_t step, const Config& config, std::string dataDigest = {});

    std::string runId;              ///< which each of its checkpoints carries
    std::vector<Segment> segments;  ///< in order, each until the next
};

/// History::runId, or nothing if there is no readable history.json.
std::string readRunId(const RunFolder& run);

}  // namespace reelsmith
