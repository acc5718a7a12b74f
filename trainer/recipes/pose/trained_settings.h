#pragma once

// The settings that the weights of stage 1 depend on. Stage 2 freezes those weights, and must agree.

#include "trainer/config/config.h"

namespace reelsmith::pose {

/// Records them in the folder of an export.
void writeTrainedSettings(const Config& config, const fs::path& folder);

/// Throws ConfigError if `path` is an export or a run's checkpoint that was trained under others.
void checkTrainedSettings(const Config& config, const fs::path& path);

/// All that the export or run's checkpoint at `path` records, by key. Nothing for another program's file.
std::map<std::string, std::string> storedSettings(const Schema& schema, const fs::path& path);

}  // namespace reelsmith::pose
