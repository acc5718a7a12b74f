#pragma once

#include <memory>
#include <vector>

#include "trainer/base/files.h"

namespace reelsmith {

/// The `format` of the JSON files in a run folder, which also covers its layout and metrics.jsonl.
inline constexpr int runFormat = 1;

/// The names inside a run folder, which is all that the engine and its watchers share.
class RunFolder {
public:
    explicit RunFolder(const fs::path& root);

    /// A copy whose paths lead this process into the folder that is at root() now, even after it has been
    /// renamed, and never into another. Throws std::system_error.
    RunFolder held() const;
    /// Where a held folder is now.
    fs::path whereabouts() const;
    /// `message` with the paths of a held folder as its user knows them.
    std::string withPlainPaths(std::string message) const;

    /// Its name, for people and for other processes.
    const fs::path& root() const { return root_; }
    /// What the paths below start with.
    fs::path place() const { return open_ ? open_->place() : root_; }
    fs::path config() const { return place() / "config.yaml"; }
    fs::path metrics() const { return place() / "metrics.jsonl"; }
    fs::path status() const { return place() / "status.json"; }
    fs::path history() const { return place() / "history.json"; }
    fs::path log() const { return place() / "log.txt"; }
    fs::path lock() const { return place() / ".lock"; }
    fs::path requests() const { return place() / "requests"; }
    fs::path samples() const { return place() / "samples"; }
    fs::path checkpoints() const { return place() / "checkpoints"; }
    fs::path firstBatch() const { return place() / "first-batch"; }
    fs::path tensorBoard() const { return place() / "tensorboard"; }
    fs::path sample(int64_t step) const;
    fs::path checkpoint(int64_t step) const;

    /// What a background launch was asked to run, and what that engine printed.
    fs::path launchConfig() const { return place() / ".launch.yaml"; }
    fs::path launchOutput() const { return place() / ".launch.log"; }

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
    std::shared_ptr<const File> open_;
};

class Config;

/// Where a run goes when the user names no folder. Does not exist yet.
RunFolder newRunFolder(const Config& config);

}  // namespace reelsmith
