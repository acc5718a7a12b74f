#pragma once

#include <cstdint>
#include <optional>

#include "trainer/config/problem.h"

namespace reelsmith {

/// The memory, disk and time that a run is estimated to need.
struct Estimate {
    struct Part {
        std::string name;
        int64_t bytes = 0;
    };

    int64_t globalBatch = 0;
    int64_t steps = 0;
    int64_t trainableParameters = 0;
    int64_t frozenParameters = 0;

    std::vector<Part> memory;  ///< at the peak on the fullest device; they sum to peakBytes
    int64_t peakBytes = 0;
    int64_t availableBytes = 0;  ///< 0 if unknown
    std::string peakDuring;      ///< "training", "previews", ...

    int64_t checkpointBytes = 0;  ///< all that are kept
    int64_t runDiskFreeBytes = 0;
    int64_t cacheBytes = 0;  ///< an upper bound: existing entries are not subtracted
    int64_t cacheDiskFreeBytes = 0;

    std::optional<double> seconds;
    /// The run that was using a device, or empty. `availableBytes` includes the memory that it holds.
    std::string inUseBy;
};

/// The part of a config's hf:// models that is not downloaded yet.
struct Download {
    int64_t bytes = 0;
    int64_t freeBytes = 0;
    std::string folder;  ///< the cache
};

enum class Verdict : uint8_t {
    Invalid,        ///< there are problems
    NeedsDownload,  ///< only the models' configs could be checked
    Finished,
    DoesNotFit,  ///< there is advice
    Valid,       ///< no estimate was asked for
    Unknown,     ///< the estimate failed, or there is nothing to compare it with
    Ready
};

/// Settings, with their values as they would be typed.
using SuggestedSettings = std::vector<std::pair<std::string, std::string>>;

/// The report of `reelsmith check --json`, which the studio reads back.
struct CheckReport {
    std::vector<Problem> problems;
    std::vector<std::string> warnings;
    std::vector<std::pair<std::string, std::string>> facts;
    std::vector<std::string> advice;   ///< empty if everything fits
    std::optional<Estimate> estimate;  ///< none after a problem, with --quick, or for a finished run
    SuggestedSettings proposal;        ///< settings that make the run fit, if any
    std::optional<Download> download;  ///< only with --no-download
    Verdict verdict = Verdict::Invalid;

    std::string toJson() const;
    /// Throws BadInput for anything but the output of toJson().
    static CheckReport fromJson(const std::string& text);
};

}  // namespace reelsmith
