#pragma once

#include <set>

#include "trainer/base/log.h"
#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The clips of a subset that passed the scan and have failed since.
class BrokenClips {
public:
    BrokenClips(const Subset& clips, double mostShare, Log& log)
        : clips_(&clips), mostShare_(mostShare), log_(&log) {}

    /// Logs a clip's first failure. Throws once more than the share have failed.
    void note(int64_t index, const std::string& reason);

    /// The visit to make instead of `wanted`, whose own clip and `failed` cannot be read: a clip of the same
    /// bucket, chosen by the visit's seed alone. Throws if there is none left.
    SampleRequest replacement(const SampleRequest& wanted, const std::set<int64_t>& failed) const;

private:
    const Subset* clips_;
    double mostShare_;
    Log* log_;
    std::set<int64_t> broken_;
};

}  // namespace reelsmith
