#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A hidden temporary folder, removed with this object or when the process dies.
class StagingFolder {
public:
    /// Creates one in `parent`, and removes abandoned ones there.
    explicit StagingFolder(const fs::path& parent);
    StagingFolder(const StagingFolder&) = delete;
    StagingFolder& operator=(const StagingFolder&) = delete;
    ~StagingFolder() = default;

    const fs::path& path() const { return path_; }
    /// False if something has begun to remove it.
    bool isIntact() const;

    /// Whether `folder` is a staging folder that no process has locked.
    static bool isAbandoned(const fs::path& folder);

private:
    /// A process that removes a folder once a pipe from this one closes. Unlike a signal handler, that covers
    /// SIGKILL and crashes, and cannot race with a thread that is still writing.
    class Remover {
    public:
        explicit Remover(const fs::path& folder);
        Remover(const Remover&) = delete;
        Remover& operator=(const Remover&) = delete;
        ~Remover();

    private:
        int pipe_ = -1;
        int process_ = 0;
    };

    fs::path path_;
    Remover remover_;
    std::optional<File> lock_;  // closed before the removal, since NFS cannot delete an open file
};

}  // namespace reelsmith
