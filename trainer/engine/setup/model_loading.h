#pragma once

#include "trainer/engine/device/memory.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Tells each network where and from what seed it is to be loaded, once that is asked for.
void loadNetworksLazily(Recipe& recipe, Seed seed, Device device);
/// After that, reads or initialises the networks' tensors, but for the encoders', which are read when needed,
/// and those that `activity` never uses.
void loadModel(Recipe& recipe, Activity activity = Activity::Training);

inline void loadNetworks(Recipe& recipe, Seed seed, Device device, Activity activity = Activity::Training) {
    loadNetworksLazily(recipe, seed, device);
    loadModel(recipe, activity);
}

/// The run's seed. One that is still `random` gives a new one at each call.
int64_t chooseSeed(const Config& config);

}  // namespace reelsmith
