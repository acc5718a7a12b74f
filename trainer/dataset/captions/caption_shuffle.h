#pragma once

#include "trainer/dataset/captions/trigger_word.h"

namespace reelsmith {

/// Reorders the parts of a caption between its commas.
struct CaptionShuffle {
    bool isEnabled = false;
    int64_t keptParts = 0;  ///< at the front
    TriggerWord trigger;    ///< a first part that has it stays too

    static CaptionShuffle from(const Config& config);

    /// How many orders a caption is drawn in. They are few, since each has a text embedding to cache.
    int64_t orderCount() const { return isEnabled ? 16 : 1; }
    /// `order` is below orderCount(). The result is the same in every run.
    std::string apply(std::string caption, int64_t order) const;
};

}  // namespace reelsmith
