#pragma once

#include <map>
#include <memory>

#include "trainer/hub/blob.h"
#include "trainer/hub/hub.h"

namespace reelsmith {

/// Downloads models in two phases, so that their configs can be checked and their sizes summed before any
/// weights are fetched. Members throw as resolveModelPath() does.
class DownloadQueue {
public:
    explicit DownloadQueue(Log& log, HubEnvironment environment = HubEnvironment::read());
    DownloadQueue(const DownloadQueue&) = delete;
    DownloadQueue& operator=(const DownloadQueue&) = delete;
    ~DownloadQueue();

    /// What resolveModelPath() would return. Until finish(), only the configs are certain to exist.
    fs::path add(const std::string& path, const DownloadFilter& filter = {});

    /// What finish() has to fetch.
    int64_t bytes() const;
    const fs::path& cache() const { return environment_.cache; }
    /// Free space on the cache's disk. The cache must exist, as it does unless bytes() is 0.
    int64_t freeBytes() const;
    /// Throws BadInput unless bytes() fit.
    void expectDiskSpace() const;

    void finish();

private:
    struct Snapshot;
    struct Pending {
        std::string url;  ///< as the user gave it
        Snapshot* snapshot;
        std::string name;
        Blob blob;
    };

    fs::path plan(const std::string& url, const DownloadFilter& filter);

    Log* log_;
    HubEnvironment environment_;
    std::map<std::string, std::unique_ptr<Snapshot>> snapshots_;  // by repository and revision
    std::vector<Pending> pending_;                                // in download order
};

}  // namespace reelsmith
