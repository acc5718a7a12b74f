#include "trainer/hub/hub.h"

#include "trainer/hub/cache.h"
#include "trainer/hub/download_queue.h"
#include "trainer/hub/uri.h"

namespace reelsmith {

std::optional<fs::path> tryResolveFromCache(const std::string& path, const DownloadFilter& filter,
                                            const HubEnvironment& environment) {
    if (!path.starts_with(HubUri::scheme)) return path;
    const HubUri uri = HubUri::parse(path);
    const RepositoryCache cache(environment.cache, uri.repoId);
    const auto commit = cache.commitOf(uri.revision);
    if (!commit) return std::nullopt;
    const fs::path snapshot = cache.snapshot(*commit);
    const auto inSnapshot = [&](const std::string& name) { return snapshot / name; };
    if (!selectFiles(cache.filesOf(*commit), uri.path, filter, inSnapshot).complete) return std::nullopt;
    return uri.pathIn(snapshot);
}

fs::path resolveModelPath(const std::string& path, Log& log, const DownloadFilter& filter,
                          const HubEnvironment& environment) {
    DownloadQueue downloads(log, environment);
    fs::path target = downloads.add(path, filter);
    downloads.finish();
    return target;
}

}  // namespace reelsmith
