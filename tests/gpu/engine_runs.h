#pragma once

#include "checks.h"
#include "tests/support/recipe_cases.h"

namespace reelsmith::gpu {

struct EngineCase {
    testing::RecipeCase recipe;
    fs::path folder;  ///< empty, for its runs
    fs::path clips;   ///< in place of the demo's, for a recipe that takes any; or empty
    int gpus = 0;     ///< that the machine has
};

/// Has `reelsmith` train the recipe on the device and on the CPU, and compares them. Several can run at once.
void checkEngine(Checks& checks, const EngineCase& engineCase);

}  // namespace reelsmith::gpu
