#pragma once

#include "trainer/base/io/files.h"
#include "trainer/base/seed.h"

namespace reelsmith {

/// Draws a stick figure's dance and its three controls into `folder`, in the layout of the pose recipe.
void writeDancer(const fs::path& folder, const std::string& name, Seed seed);

}  // namespace reelsmith
