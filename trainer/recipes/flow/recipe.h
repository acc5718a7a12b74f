#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/models/family_registry.h"

namespace reelsmith::flow {

/// The flow-matching recipe, for a model of one of `families`. Throws ConfigError.
std::unique_ptr<Recipe> createFor(const FamilyRegistry& families, const Config& config, Log& log);

}  // namespace reelsmith::flow
