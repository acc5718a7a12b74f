#pragma once

#include "trainer/estimate/estimate.h"

namespace reelsmith {

/// The cards of `check --gpu`, which are not in this machine.
struct AssumedGpus {
    std::optional<int> count;  ///< or else as many as `devices` names, and at least one
    double gigabytes = 0;      ///< of each, as cards are sold: in units of 2^30 bytes

    /// From text such as "24GB", "24 GiB" or "8 × 80 GB". Throws BadInput.
    static AssumedGpus parse(const std::string& text);

    /// Throws ConfigError.
    Job jobFor(const Config& config, Log& log) const;
    DeviceCapacity capacity() const;
};

}  // namespace reelsmith
