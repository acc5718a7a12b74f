#include "trainer/engine/setup/model_loading.h"

#include <random>

namespace reelsmith {

void loadNetworksLazily(Recipe& recipe, Seed seed, Device device) {
    for (const Network& network : recipe.networks())
        network.parameters->residency().loadLazily(device, seed / "weights" / network.name);
}

void loadModel(Recipe& recipe, Activity activity) {
    const Encoders encoders = recipe.encoders();
    for (const Network& network : recipe.networks()) {
        if (!(activity == Activity::Sampling ? network.usedInPreviews : network.usedInTraining)) continue;
        if (!encoders.has(*network.parameters)) network.parameters->residency().ensureLoaded();
    }
}

int64_t chooseSeed(const Config& config) {
    const auto* given = std::get_if<int64_t>(&config.value("seed"));
    return given != nullptr ? *given : int64_t{std::random_device()()};
}

}  // namespace reelsmith
