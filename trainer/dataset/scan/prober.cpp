#include "trainer/dataset/scan/prober.h"

#include "trainer/base/errors.h"
#include "trainer/base/seed.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/folders/frame_likeness.h"
#include "trainer/dataset/pose/pose_file.h"

namespace reelsmith {

FrameFiles::FrameFiles(const std::string& folder, const std::vector<std::string>& names) {
    Seed mixed;
    for (const std::string& name : names) {
        const std::string path = fmt::format("{}/{}", folder, name);
        const auto own = FileStatus::of(path);
        if (!own)
            throw BadInput("its frame {} cannot be read ({})", name, std::generic_category().message(errno));
        mixed = mixed / static_cast<int64_t>(own->stamp);
        paths.emplace_back(path);
    }
    status = {.isFolder = true, .stamp = mixed.bits(), .identity = mixed.bits()};
}

ProbeRecord Prober::file(const std::string& path, const FileStatus& status, ScanCache& cache) {
    return findOrProbe(status, cache, [&] { return probeFile(path); });
}

ProbeRecord Prober::frames(const FrameFiles& files, ScanCache& cache) {
    return findOrProbe(files.status, cache, [&] { return probeFrames(files.paths); });
}

bool Prober::areFrames(const FrameFiles& files, bool areNamedAsOne, ScanCache& cache) {
    // Under another key than the probe of the frames, which decodes them all.
    const uint64_t stamp =
        (Seed(static_cast<int64_t>(files.status.stamp)) / (areNamedAsOne ? "alike" : "drifting")).bits();
    const FileStatus key{.stamp = stamp, .identity = stamp};
    const auto judge = [&]() -> ProbeResult {
        return {{.mediaType = lookLikeFrames(files.paths, areNamedAsOne) ? MediaType::FrameFolder
                                                                         : MediaType::Unusable}};
    };
    return findOrProbe(key, cache, judge).media().mediaType == MediaType::FrameFolder;
}

TrackFile Prober::track(const std::string& path, ScanCache& cache) {
    const auto status = FileStatus::of(path);
    if (!status) throw BadInput("{}", std::generic_category().message(errno));
    // Under another key than the same file has when a list takes it for a video.
    const ProbeRecord record = isPoseFileName(path)
                                   ? findOrProbe({.stamp = ~status->stamp, .identity = ~status->identity},
                                                 cache, [&] { return probePoses(path); })
                                   : file(path, *status, cache);
    return {path, {record.media(), std::string(record.details())}, status->stamp};
}

ProbeRecord Prober::findOrProbe(const FileStatus& status, ScanCache& cache,
                                const std::function<ProbeResult()>& probe) {
    if (const auto cached = cache.find(status.stamp)) return *cached;
    std::unique_lock lock(mutex_);
    if (const auto linked = byIdentity_.find(status.identity); linked != byIdentity_.end())
        return cache.add(status.stamp, linked->second.media(), linked->second.details());
    lock.unlock();

    const auto [media, details] = probe();
    const ProbeRecord record = cache.add(status.stamp, media, details);
    lock.lock();
    byIdentity_.emplace(status.identity, record);
    if (const auto now = std::chrono::steady_clock::now(); now - lastReport_ > std::chrono::seconds(10)) {
        lastReport_ = now;
        log_->info(fmt::format("Scanning: {} decoded so far; each is decoded only this once",
                               pluralize(std::ssize(byIdentity_), "new clip")));
    }
    return record;
}

}  // namespace reelsmith
