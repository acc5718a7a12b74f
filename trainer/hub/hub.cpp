#include "trainer/hub/hub.h"

#include "trainer/hub/cache.h"
#include "trainer/hub/download_queue.h"
#include "trainer/hub/uri.h"

namespace reelsmith {

std::optional<fs::path> tryResolveFromCache(const std::string& path, const DownloadFilter& wanted,
                                            const HubEnvironment& environment) {
    if (!path.starts_with(HubUri::scheme)) return path;
    const HubUri address = HubUri::parse(path);
    const RepositoryCache cache(environment.cache, address.repository);
    const auto commit = cache.commitOf(address.revision);
    if (!commit) return std::nullopt;
    const fs::path snapshot = cache.snapshot(*commit);
    const auto inSnapshot = [&](const std::string& name) { return snapshot / name; };
    if (!selectFiles(cache.filesOf(*commit), address.path, wanted, inSnapshot).complete) return std::nullopt;
    return address.placeIn(snapshot);
}

fs::path resolveModelPath(const std::string& path, Log& log, const DownloadFilter& wanted,
                          const HubEnvironment& environment) {
    DownloadQueue downloads(log, environment);
    fs::path place = downloads.add(path, wanted);
    downloads.finish();
    return place;
}

}  // namespace reelsmith
