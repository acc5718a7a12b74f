#pragma once

#include "trainer/engine/compute.h"
#include "trainer/engine/recipe.h"
#include "trainer/run/previews.h"

namespace reelsmith {

/// Renders the recipe's previews into an existing folder, as MP4 files with an index.
std::vector<PreviewEntry> writePreviews(const Recipe& recipe, const Config& config, const Compute& compute,
                                        const fs::path& folder);

}  // namespace reelsmith
