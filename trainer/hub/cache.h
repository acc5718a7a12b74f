#pragma once

#include <optional>
#include <set>

#include "trainer/base/log.h"
#include "trainer/hub/blob.h"

namespace reelsmith {

/// One repository in the cache that huggingface_hub keeps: `refs/REVISION` holds a commit, and
/// `snapshots/COMMIT/NAME` links to `blobs/HASH`.
class RepositoryCache {
public:
    RepositoryCache(const fs::path& cache, const std::string& repoId);

    /// The commit that `revision` is, or last resolved to.
    std::optional<std::string> commitOf(const std::string& revision) const;
    void setCommit(const std::string& revision, const std::string& commit) const;

    fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
    std::set<std::string> filesOf(const std::string& commit) const;

    /// How much of `blob` has yet to be downloaded.
    int64_t missingBytes(const Blob& blob) const;

    /// The path of `blob`. If it is not cached, `complete` must finish the .incomplete file that it is given,
    /// under the lock that huggingface_hub uses too.
    fs::path getOrDownload(const Blob& blob, Log& log,
                           const std::function<void(const fs::path&)>& complete) const;

    /// Links a blob into a snapshot.
    void link(const std::string& commit, const std::string& name, const fs::path& blobFile) const;

private:
    fs::path folder_;
    fs::path locks_;
};

}  // namespace reelsmith
