#pragma once

#include "trainer/estimate/dry_run/dry_run.h"

namespace reelsmith {

/// The size of one checkpoint with `config`.
int64_t checkpointBytes(const Config& config, const DryRun& dryRun);

/// How often the run saves, not counting requests.
int64_t countSaves(const Job& job);
inline bool savesBeforeTheEnd(const Job& job) {
    return countSaves(job) > 1;
}
/// The most of those that can be left at the end.
int64_t countKept(const Job& job);

/// All that a run asks of the cache. Which of it is there already depends on the encoders' weights.
struct CacheNeeds {
    double clips = 0;                     ///< the expected number of distinct variants
    std::map<std::string, double> texts;  ///< by the name of their embedding
    int64_t bytes = 0;
};
CacheNeeds cacheNeeds(const Job& job, const DryRun& dryRun);

/// About what the run will keep for `cache.clips`, up to `cache.max_gb`. Warns if it needs more. Prepares a
/// few frames in memory.
int64_t clipCacheBytes(const Job& job, Log& log);

struct Disk {
    int64_t freeBytes = 0;
    uint64_t device = 0;

    /// The one that `folder` is on, or would be made on.
    static Disk of(const fs::path& folder);
};

}  // namespace reelsmith
