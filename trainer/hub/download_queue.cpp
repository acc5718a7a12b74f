#include "trainer/hub/download_queue.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "trainer/base/text/strings.h"
#include "trainer/formats/gguf.h"
#include "trainer/formats/pretrained/weight_names.h"
#include "trainer/hub/cache.h"
#include "trainer/hub/remote.h"
#include "trainer/hub/uri.h"

namespace reelsmith {
namespace {

/// Runs `work`, and adds the URL to any error.
template <typename Work>
std::invoke_result_t<Work> withDownloadContext(const std::string& url, const fs::path& cache,
                                               const Work& work) try {
    return work();
} catch (const TransientError& failure) {
    throw TransientError(
        fmt::format("cannot download {} for now: {}; what has arrived is kept", url, failure.what()));
} catch (const BadInput& error) {
    throw BadInput("cannot download {}: {}", url, error.what());
} catch (const std::system_error& error) {
    throw BadInput("cannot download {} into {}: {}", url, cache.string(), error.code().message());
}

/// The URIs of the pipelines and weights files under `folder`.
std::vector<std::string> candidatesIn(const HubUri& uri, const std::set<std::string>& files,
                                      const std::string& folder) {
    std::vector<std::string> urls;
    for (const std::string& name : files) {
        if (!name.starts_with(folder)) continue;
        const fs::path file(name);
        if (file.filename() == "model_index.json") urls.push_back(uri.urlOf(file.parent_path()));
        if (isWeightsFileName(file.filename())) urls.push_back(uri.urlOf(name));
    }
    return urls;
}

[[noreturn]] void throwAmbiguous(const HubUri& uri, const std::set<std::string>& files,
                                 const std::string& folder) {
    constexpr size_t maxListed = 30;
    // Such a repository often has a text encoder or an autoencoder in another format, in a folder of its own.
    const auto isUnder = [&](const std::string& name) { return name.starts_with(folder); };
    const auto gguf = std::ranges::find_if(
        files, [&](const std::string& name) { return isUnder(name) && hasGgufName(name); });
    const auto isUsable = [&](const fs::path& file) {
        return file.parent_path() == fs::path(*gguf).parent_path() && isWeightsFileName(file.filename());
    };
    if (gguf != files.end() && std::ranges::none_of(files, isUsable))
        throw BadInput("{} is {}", *gguf, ggufRefusal);
    std::vector<std::string> urls = candidatesIn(uri, files, folder);
    const std::string where = folder.size() > uri.path.size() + 1 ? "in " + folder : "there";
    const std::string reason =
        urls.empty() ? "there is no model " + where : "it is not clear which model is meant " + where;
    if (urls.empty()) urls = candidatesIn(uri, files, "");
    if (urls.empty()) throw BadInput("{}", reason);
    if (const size_t count = urls.size(); count > maxListed) {
        urls.resize(maxListed);
        urls.push_back(fmt::format("and {} more", count - maxListed));
    }
    throw BadInput("{}; the repository has:\n  {}", reason, fmt::join(urls, "\n  "));
}

}  // namespace

/// One commit of a repository, on the Hub and in the cache.
struct DownloadQueue::Snapshot {
    Snapshot(const HubUri& uri, const HubEnvironment& environment, Log& log)
        : cache(environment.cache, uri.repoId), remote(environment, uri.repoId, log) {
        const auto known = cache.commitOf(uri.revision);
        listing = remote.list(known.value_or(uri.revision));
        if (known && listing.commit != *known)
            throw BadInput("the server did not answer for commit {}", *known);
        folder = cache.snapshot(listing.commit);
    }

    void fetch(const std::string& name, const Blob& blob, Log& log) {
        const fs::path file = cache.getOrDownload(blob, log, [&](const fs::path& partial) {
            remote.download(listing.commit, name, blob, partial);
        });
        cache.link(listing.commit, name, file);
    }

    RepositoryCache cache;
    RemoteRepository remote;
    RemoteRepository::Listing listing;
    fs::path folder;
};

DownloadQueue::DownloadQueue(Log& log, HubEnvironment environment)
    : log_(&log), environment_(std::move(environment)) {}

DownloadQueue::~DownloadQueue() = default;

fs::path DownloadQueue::add(const std::string& path, const DownloadFilter& filter) {
    if (auto cached = tryResolveFromCache(path, filter, environment_)) return *std::move(cached);
    if (environment_.offline) {
        throw BadInput("{} is not complete in the cache {}, and HF_HUB_OFFLINE forbids downloading it", path,
                       cache().string());
    }
    return withDownloadContext(path, cache(), [&] { return plan(path, filter); });
}

fs::path DownloadQueue::plan(const std::string& url, const DownloadFilter& filter) {
    const HubUri uri = HubUri::parse(url);
    auto& slot = snapshots_[uri.urlOf("")];
    if (!slot) slot = std::make_unique<Snapshot>(uri, environment_, *log_);
    Snapshot* snapshot = slot.get();
    const auto fileMetadata = [&](const std::string& name) {
        return snapshot->remote.fileMetadata(snapshot->listing.commit, name);
    };
    const auto fetchConfig = [&](const std::string& name) {
        if (!fs::exists(snapshot->folder / name)) snapshot->fetch(name, fileMetadata(name), *log_);
        return snapshot->folder / name;
    };

    const Selection selection = selectFiles(snapshot->listing.files, uri.path, filter, fetchConfig);
    if (selection.ambiguousFolder) throwAmbiguous(uri, snapshot->listing.files, *selection.ambiguousFolder);
    if (selection.files.empty()) throw BadInput("there is no tokenizer there");
    for (const std::string& name : selection.configs) fetchConfig(name);
    fs::create_directories(snapshot->folder);
    snapshot->cache.setCommit(uri.revision, snapshot->listing.commit);

    for (auto i = std::ssize(selection.files) - 1; i >= 0; --i) {
        const std::string& name = selection.files[i];
        const auto isSame = [&](const Pending& other) {
            return other.snapshot == snapshot && other.name == name;
        };
        if (!fs::exists(snapshot->folder / name) && std::ranges::none_of(pending_, isSame))
            pending_.push_back({url, snapshot, name, fileMetadata(name)});
    }
    return uri.pathIn(snapshot->folder);
}

int64_t DownloadQueue::bytes() const {
    constexpr int64_t maxBytes = std::numeric_limits<int64_t>::max();  // the sizes are untrusted
    std::set<std::pair<const Snapshot*, std::string>> seen;
    int64_t total = 0;
    for (const Pending& file : pending_) {
        if (seen.emplace(file.snapshot, file.blob.hash).second)
            total += std::min(file.snapshot->cache.missingBytes(file.blob), maxBytes - total);
    }
    return total;
}

int64_t DownloadQueue::freeBytes() const {
    return static_cast<int64_t>(fs::space(cache()).available);
}

void DownloadQueue::expectDiskSpace() const {
    if (const int64_t needed = bytes(); needed > 0 && needed > freeBytes()) {
        throw BadInput("the models need {} to be downloaded, and {} has {} free; HF_HOME moves the cache",
                       formatBytes(needed), cache().string(), formatBytes(freeBytes()));
    }
}

void DownloadQueue::finish() {
    expectDiskSpace();
    if (const int64_t needed = bytes(); needed > 0) {
        log_->info(fmt::format("Downloading {} in all into {}, which has {} free", formatBytes(needed),
                               cache().string(), formatBytes(freeBytes())));
    }
    for (const Pending& file : std::exchange(pending_, {}))
        withDownloadContext(file.url, cache(), [&] { file.snapshot->fetch(file.name, file.blob, *log_); });
}

}  // namespace reelsmith
