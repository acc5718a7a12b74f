#pragma once

// Limits on products of settings and on list lengths. The range of a single setting is in the schema.

#include "trainer/config/config.h"

namespace reelsmith {

/// On one machine. Each pair of ranks has a connection, and each rank a model.
inline constexpr int64_t maxDevices = 256;
inline constexpr int64_t maxGlobalBatch = int64_t{1} << 20U;
/// In one rank's batch. As fp32 RGB, that many take 206 GB before any layer has run.
inline constexpr int64_t maxBatchPixels = int64_t{1} << 34U;

/// A problem for each bound that `config` exceeds. `ranks` counts all machines', where that is known.
std::vector<Problem> exceededLimits(const Config& config, int64_t ranks = 1);

/// Throws ConfigError with those, if there are any.
void checkLimits(const Config& config, int64_t ranks = 1);

}  // namespace reelsmith
