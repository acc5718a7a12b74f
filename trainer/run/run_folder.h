#pragma once

#include <vector>

#include "trainer/base/files.h"

namespace reelsmith {

/// The `format` of the JSON files in a run folder, which also covers its layout and metrics.jsonl.
inline constexpr int runFormat = 1;

/// The names inside a run folder, which is all that the engine and its watchers share.
class RunFolder {
public:
    explicit RunFolder(const fs::path& root);

    const fs::path& root() const { return root_; }
    fs::path config() const { return root_ / "config.yaml"; }
    fs::path metrics() const { return root_ / "metrics.jsonl"; }
    fs::path status() const { return root_ / "status.json"; }
    fs::path log() const { return root_ / "log.txt"; }
    fs::path lock() const { return root_ / ".lock"; }
    fs::path requests() const { return root_ / "requests"; }
    fs::path samples() const { return root_ / "samples"; }
    fs::path checkpoints() const { return root_ / "checkpoints"; }
    fs::path firstBatch() const { return root_ / "first-batch"; }
    fs::path tensorBoard() const { return root_ / "tensorboard"; }
    fs::path sample(int64_t step) const;
    fs::path checkpoint(int64_t step) const;

    /// What a background launch was asked to run, and what that engine printed.
    fs::path launchConfig() const { return root_ / ".launch.yaml"; }
    fs::path launchOutput() const { return root_ / ".launch.log"; }

    /// Whether an engine has begun a run here.
    bool holdsRun() const;
    /// Throws BadInput unless it holdsRun().
    void expectRun() const;
    /// Throws BadInput unless the folder is a run, or has nothing that a run could overwrite.
    void expectRunOrFree() const;

    /// Ascending.
    std::vector<int64_t> sampleSteps() const;
    /// Likewise. Throws BadInput if the folder cannot be read, which must not pass for a run without any.
    std::vector<int64_t> checkpointSteps() const;

private:
    fs::path root_;
};

class Config;

/// Where a run goes when the user names no folder. Does not exist yet.
RunFolder newRunFolder(const Config& config);

}  // namespace reelsmith
