#pragma once

#include <set>

#include "trainer/base/log.h"
#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The clips of a subset that passed the scan and have failed since.
class BrokenClips {
public:
    BrokenClips(const Subset& clips, double maxFraction, Log& log)
        : clips_(&clips), maxFraction_(maxFraction), log_(&log) {}

    /// Logs a clip's first failure. Throws once more than `maxFraction` of the clips have failed.
    void record(int64_t index, const std::string& reason);

    /// A substitute for `wanted`, when the clips in `failed` cannot be read: another of the same bucket,
    /// chosen by the request's seed alone. Throws if none is left.
    SampleRequest replacement(const SampleRequest& wanted, const std::set<int64_t>& failed) const;

private:
    const Subset* clips_;
    double maxFraction_;
    Log* log_;
    std::set<int64_t> broken_;
};

}  // namespace reelsmith
