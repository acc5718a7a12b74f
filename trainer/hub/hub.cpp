#include "trainer/hub/hub.h"

#include <map>

#include "trainer/hub/address.h"
#include "trainer/hub/cache.h"
#include "trainer/hub/remote.h"

namespace reelsmith {
namespace {

fs::path placeIn(const fs::path& snapshot, const HubAddress& address) {
    return address.path.empty() ? snapshot : snapshot / address.path;
}

fs::path download(const HubAddress& address, Wanted wanted, const HubEnvironment& environment, Log& log) {
    const RepositoryCache cache(environment.cache, address.repository);
    RemoteRepository remote(environment, address.repository, log);
    const auto known = cache.commitOf(address.revision);
    const auto listing = remote.list(known.value_or(address.revision));
    if (known && listing.commit != *known) throw BadInput("the server did not answer for commit {}", *known);
    const fs::path snapshot = cache.snapshot(listing.commit);

    std::map<std::string, fs::path> blobFiles;  // of those not yet in the snapshot
    const auto fetch = [&](const std::string& name) {
        if (fs::exists(snapshot / name)) return snapshot / name;
        if (!blobFiles.contains(name)) {
            const Blob blob = remote.describe(listing.commit, name);
            blobFiles[name] = cache.obtain(blob, log, [&](const fs::path& partial) {
                remote.download(listing.commit, name, blob, partial);
            });
        }
        return blobFiles.at(name);
    };
    auto names = selectFiles(listing.files, address.path, wanted, fetch).files;
    if (names.empty())
        throw BadInput("there is no {} there", wanted == Wanted::Model ? "model" : "tokenizer");
    for (const std::string& name : names) fetch(name);
    for (; !names.empty(); names.pop_back()) {
        if (blobFiles.contains(names.back()))
            cache.link(listing.commit, names.back(), blobFiles.at(names.back()));
    }
    cache.setCommit(address.revision, listing.commit);
    return placeIn(snapshot, address);
}

}  // namespace

std::optional<fs::path> cachedModel(const std::string& path, Wanted wanted,
                                    const HubEnvironment& environment) {
    if (!path.starts_with(HubAddress::scheme)) return path;
    const HubAddress address = HubAddress::parse(path);
    const RepositoryCache cache(environment.cache, address.repository);
    const auto commit = cache.commitOf(address.revision);
    if (!commit) return std::nullopt;
    const fs::path snapshot = cache.snapshot(*commit);
    const auto inSnapshot = [&](const std::string& name) { return snapshot / name; };
    if (!selectFiles(cache.filesOf(*commit), address.path, wanted, inSnapshot).complete) return std::nullopt;
    return placeIn(snapshot, address);
}

fs::path localModel(const std::string& path, Log& log, Wanted wanted, const HubEnvironment& environment) {
    if (auto cached = cachedModel(path, wanted, environment)) return *std::move(cached);
    if (environment.offline) {
        throw BadInput("{} is not complete in the cache {}, and HF_HUB_OFFLINE forbids downloading it", path,
                       environment.cache.string());
    }
    try {
        return download(HubAddress::parse(path), wanted, environment, log);
    } catch (const BadInput& error) {
        throw BadInput("cannot download {}: {}", path, error.what());
    } catch (const std::system_error& error) {
        throw BadInput("cannot download {} into {}: {}", path, environment.cache.string(),
                       error.code().message());
    }
}

}  // namespace reelsmith
