#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/optim/parameter_groups.h"

namespace reelsmith {

/// The tensors that train, by network. Throws ConfigError.
std::map<std::string, TrainableParams> selectTrainableParameters(Recipe& recipe, const Config& config);

}  // namespace reelsmith
