#pragma once

#include <memory>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The `format` of the JSON files in a run folder, which also covers its layout and metrics.jsonl.
inline constexpr int runFormat = 1;

/// The layout of a run folder, which is all that the engine and its monitors share.
class RunFolder {
public:
    explicit RunFolder(const fs::path& root);
    /// For a path that is already some RunFolder's root(). Unlike the constructor, it does not access the
    /// disk.
    static RunFolder fromResolved(fs::path root);

    /// A copy that reaches the folder through an open descriptor, so its paths stay valid after a rename and
    /// never refer to another folder. Throws std::system_error.
    RunFolder opened() const;
    /// The present path of an opened() folder.
    fs::path currentPath() const;
    /// `message` with the /proc paths of an opened() folder replaced by currentPath().
    std::string withUserPaths(std::string message) const;

    /// The path to show to users and to give to other processes.
    const fs::path& root() const { return root_; }
    /// The path for this process's own I/O, and the prefix of those below.
    fs::path ioPath() const { return open_ ? open_->ioPath() : root_; }
    fs::path config() const { return ioPath() / "config.yaml"; }
    fs::path metrics() const { return ioPath() / "metrics.jsonl"; }
    fs::path status() const { return ioPath() / "status.json"; }
    fs::path history() const { return ioPath() / "history.json"; }
    fs::path log() const { return ioPath() / "log.txt"; }
    fs::path lock() const { return ioPath() / ".lock"; }
    fs::path requests() const { return ioPath() / "requests"; }
    fs::path samples() const { return ioPath() / "samples"; }
    fs::path checkpoints() const { return ioPath() / "checkpoints"; }
    fs::path firstBatch() const { return ioPath() / "first-batch"; }
    fs::path tensorBoard() const { return ioPath() / "tensorboard"; }
    fs::path sample(int64_t step) const;
    fs::path checkpoint(int64_t step) const;

    /// What a background launch was asked to run, and what that engine printed.
    fs::path launchConfig() const { return ioPath() / ".launch.yaml"; }
    fs::path launchOutput() const { return ioPath() / ".launch.log"; }

    /// Whether an engine has begun a run here.
    bool containsRun() const;
    /// Throws BadInput unless it containsRun().
    void expectRun() const;
    /// Throws BadInput unless the folder is a run, or has nothing that a run could overwrite.
    void expectRunOrEmpty() const;

    /// Ascending.
    std::vector<int64_t> sampleSteps() const;
    /// Likewise. Throws BadInput if the folder cannot be read, which must not pass for a run without any.
    std::vector<int64_t> checkpointSteps() const;

private:
    RunFolder() = default;

    fs::path root_;
    std::shared_ptr<const File> open_;
};

class Config;

/// Where a run goes when the user names no folder. Does not exist yet.
RunFolder newRunFolder(const Config& config);

}  // namespace reelsmith
