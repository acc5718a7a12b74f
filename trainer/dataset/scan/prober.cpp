#include "trainer/dataset/scan/prober.h"

#include "trainer/base/errors.h"
#include "trainer/base/seed.h"
#include "trainer/dataset/folders/frame_likeness.h"
#include "trainer/dataset/pose/pose_file.h"

namespace reelsmith {

FrameFiles::FrameFiles(const std::string& folder, const std::vector<std::string>& names) : folder(folder) {
    Seed stamps;
    Seed versions;
    for (const std::string& name : names) {
        const std::string path = fmt::format("{}/{}", folder, name);
        const auto own = FileStatus::of(path);
        if (!own)
            throw BadInput("its frame {} cannot be read ({})", name, std::generic_category().message(errno));
        stamps = stamps / static_cast<int64_t>(own->stamp);
        versions = versions / name / static_cast<int64_t>(own->version);
        paths.emplace_back(path);
    }
    status = {.isFolder = true,
              .isLink = FileStatus::of(folder).value_or(FileStatus()).isLink,
              .version = versions.bits(),
              .stamp = stamps.bits(),
              .identity = stamps.bits()};
}

ProbeRecord Prober::file(const std::string& path, const FileStatus& status, const ProbeProgress& progress) {
    const ProbeRecord quick = findOrProbe(path, status, "file", [&] { return probeFile(path, progress); });
    if (!isDeep_ || !quick.media().isIndexed) return quick;
    // A quick scan never takes this one, or a run would depend on what each machine happens to have cached.
    return findOrProbe(path, status, "deep",
                       [&] { return probeByDecoding(path, quick.media().fingerprint, progress); });
}

ProbeRecord Prober::frames(const FrameFiles& files, const ProbeProgress& progress) {
    return findOrProbe(files.folder, files.status, "frames",
                       [&] { return probeFrames(files.paths, progress); });
}

bool Prober::areFrames(const FrameFiles& files, bool areNamedAsOne) {
    const auto judge = [&]() -> ProbeResult {
        return {{.mediaType = lookLikeFrames(files.paths, areNamedAsOne) ? MediaType::FrameFolder
                                                                         : MediaType::Unusable}};
    };
    const ProbeRecord verdict =
        findOrProbe(files.folder, files.status, areNamedAsOne ? "alike" : "drifting", judge);
    return verdict.media().mediaType == MediaType::FrameFolder;
}

ProbeRecord Prober::track(const std::string& path, const ProbeProgress& progress) {
    const auto status = FileStatus::of(path);
    if (!status) throw BadInput("{}", std::generic_category().message(errno));
    return isPoseFileName(path) ? findOrProbe(path, *status, "poses", [&] { return probePoses(path); })
                                : file(path, *status, progress);
}

ProbeRecord Prober::findOrProbe(const std::string& path, const FileStatus& status, std::string_view kind,
                                const std::function<ProbeResult()>& probe) {
    const ScanCache::Key key = cache_->keyOf(path, status, kind);
    if (const auto cached = cache_->find(key)) return *cached;
    const uint64_t identity = (Seed(static_cast<int64_t>(status.identity)) / kind).bits();
    std::unique_lock lock(mutex_);
    if (const auto linked = byIdentity_.find(identity); linked != byIdentity_.end())
        return cache_->add(key, linked->second.media(), linked->second.details());
    lock.unlock();

    const auto [media, details] = probe();
    const ProbeRecord record = cache_->add(key, media, details);
    lock.lock();
    byIdentity_.emplace(identity, record);
    return record;
}

}  // namespace reelsmith
