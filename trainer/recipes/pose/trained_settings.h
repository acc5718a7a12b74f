#pragma once

// The settings that give the weights of stage 1 their meaning. Stage 2 freezes those weights, and must agree.

#include "trainer/config/config.h"

namespace reelsmith::pose {

/// Notes them in the folder of an export.
void writeTrainedSettings(const Config& config, const fs::path& folder);

/// Throws ConfigError if `place` is an export or a run's checkpoint that was trained under others.
void expectTrainedSettings(const Config& config, const fs::path& place);

/// All that the export or run's checkpoint at `place` notes, by key. Nothing for another program's file.
std::map<std::string, std::string> storedSettings(const Schema& schema, const fs::path& place);

}  // namespace reelsmith::pose
