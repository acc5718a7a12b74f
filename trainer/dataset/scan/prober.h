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

    std::vector<fs::path> paths;
    FileStatus status;
};

/// Probes the files that the cache lacks, once for all the links to a file, and reports progress while that
/// takes long. Safe to use from several threads. Throws BadInput for what cannot be read, which is not
/// cached.
class Prober {
public:
    explicit Prober(Log& log) : log_(&log) {}

    ProbeRecord file(const std::string& path, const FileStatus& status, ScanCache& cache);
    ProbeRecord frames(const FrameFiles& files, ScanCache& cache);
    /// The cached verdict of lookLikeFrames().
    bool areFrames(const FrameFiles& files, bool areNamedAsOne, ScanCache& cache);
    /// A video, an image or a pose file.
    TrackFile track(const std::string& path, ScanCache& cache);

private:
    ProbeRecord findOrProbe(const FileStatus& status, ScanCache& cache,
                            const std::function<ProbeResult()>& probe);

    Log* log_;
    std::mutex mutex_;
    std::unordered_map<uint64_t, ProbeRecord> byIdentity_;
    std::chrono::steady_clock::time_point lastReport_ = std::chrono::steady_clock::now();
};

}  // namespace reelsmith
