#pragma once

#include <functional>

#include "trainer/dataset/pose/tracks.h"
#include "trainer/dataset/scan/locate.h"
#include "trainer/dataset/scan/scan_cache.h"

namespace reelsmith {

/// The pictures of a frame folder in order, with a status that changes when any of them does.
struct FrameFiles {
    /// Throws BadInput.
    FrameFiles(const std::string& folder, const std::vector<std::string>& names);

    std::string folder;
    std::vector<fs::path> paths;
    FileStatus status;
};

/// Probes the files that the cache lacks, once for all the links to a file. Safe to use from several threads.
/// Throws BadInput for what cannot be read, which is not cached.
class Prober {
public:
    /// `isDeep`: decode even the videos whose packets can be trusted.
    Prober(ScanCache& cache, bool isDeep) : cache_(&cache), isDeep_(isDeep) {}

    ProbeRecord file(const std::string& path, const FileStatus& status, const ProbeProgress& progress);
    ProbeRecord frames(const FrameFiles& files, const ProbeProgress& progress);
    /// The cached verdict of lookLikeFrames().
    bool areFrames(const FrameFiles& files, bool areNamedAsOne);
    /// A video, an image or a pose file.
    ProbeRecord track(const std::string& path, const ProbeProgress& progress);

private:
    ProbeRecord findOrProbe(const std::string& path, const FileStatus& status, std::string_view kind,
                            const std::function<ProbeResult()>& probe);

    ScanCache* cache_;
    bool isDeep_;
    std::mutex mutex_;
    std::unordered_map<uint64_t, ProbeRecord> byIdentity_;
};

}  // namespace reelsmith
