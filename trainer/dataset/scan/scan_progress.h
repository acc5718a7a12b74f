#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "trainer/base/log.h"
#include "trainer/media/decode/video_probe.h"

namespace reelsmith {

/// `examined` counts files, and includes the part that has been read of those under way. It is called often,
/// and on several threads. What it throws ends the scan.
using ScanProgressCallback = std::function<void(double examined, int64_t foundSoFar)>;

/// A scan examines this many files at a time, and meanwhile lists as many more.
inline constexpr size_t scanBatchSize = 4096;

/// From 0 to 1. Empty if there are too many files to know how many.
std::optional<double> scanFraction(double examined, int64_t foundSoFar);
/// "12 of 40 files (31%)", or "5,000 of 8,192 files found so far"
std::string describeScanProgress(double examined, int64_t foundSoFar);

/// Adds up the progress of a scan's threads, for a callback and, once the scan takes long, for the log.
class ScanProgress {
public:
    using Clock = std::chrono::steady_clock;

    ScanProgress(Log& log, ScanProgressCallback callback, Clock::duration silence = std::chrono::seconds(2))
        : log_(&log), callback_(std::move(callback)), nextLine_(Clock::now() + silence) {}

    void addFound() { ++found_; }
    /// `examine` returns false for a folder or a list, which does not count as a file.
    void follow(const std::function<bool(const ProbeProgress&)>& examine);

private:
    void advance(int64_t parts);

    Log* log_;
    ScanProgressCallback callback_;
    std::atomic<int64_t> found_ = 0;
    std::atomic<int64_t> examinedParts_ = 0;
    std::atomic<Clock::time_point> nextLine_;
};

}  // namespace reelsmith
