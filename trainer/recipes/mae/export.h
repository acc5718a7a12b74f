#pragma once

#include "trainer/recipes/mae/patches.h"

namespace reelsmith::mae {

struct ExportOptions {
    bool withDecoder = true;
    Shape clipShape;  ///< [F,H,W]
    PixelOptions pixels;
};

/// Writes a loaded VideoMaeForPreTraining as a folder that transformers loads, with the config of its image
/// processor.
void savePretrained(const fs::path& folder, const VideoMaeConfig& model, const ParameterSet& parameters,
                    const ExportOptions& options, at::ScalarType type);

}  // namespace reelsmith::mae
