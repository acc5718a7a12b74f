#pragma once

#include "trainer/recipes/mae/patches.h"

namespace reelsmith::mae {

/// Writes `export.part` of a loaded VideoMaeForPreTraining for clips of [F,H,W] as a folder that transformers
/// loads, with the settings of its image processor.
void exportFolder(const fs::path& folder, const Config& config, const VideoMaeConfig& sizes,
                  const Shape& clip, const Patches& patches, const ParameterSet& parameters,
                  at::ScalarType type);

}  // namespace reelsmith::mae
