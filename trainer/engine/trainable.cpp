#include "trainer/engine/trainable.h"

namespace reelsmith {

std::map<std::string, TrainableParams> selectTrainableParameters(Recipe& recipe, const Config& config) {
    std::map<std::string, const ParameterSet*> candidates;
    for (const Network& network : recipe.networks()) {
        if (network.trains) candidates[network.name] = network.parameters;
    }
    return groupParameters(config, candidates);
}

}  // namespace reelsmith
