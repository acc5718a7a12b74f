#pragma once

#include "tests/support/runs.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/mae/tube_masking.h"

namespace reelsmith::testing {

/// The recipe's defaults, with `settings` on top.
inline Config maeConfig(const TextList& settings) {
    const Scratch scratch;
    return loadConfig(recipeCatalog(), scratch.write("mae.yaml", "recipe: mae\ndevices: cpu\n"), settings);
}

struct LoadedMae {
    explicit LoadedMae(const TextList& settings)
        : config(maeConfig(settings)), recipe(makeRecipe(config, log)) {
        parameters().residency().load(at::kCPU, Seed());
    }

    ParameterSet& parameters() const { return *recipe->networks().at(0).parameters; }
    Losses losses(const Batch& batch) const { return recipe->updates().at(0).losses(batch); }

    Log log;
    Config config;
    std::unique_ptr<Recipe> recipe;
};

/// `shape` is [B,F,H,W,3].
inline Batch noiseBatch(const Shape& shape) {
    Batch batch{.tensors = {{"video", at::randint(256, shape, makeGenerator(Seed()), at::kByte)}}};
    for (int64_t i = 0; i < shape[0]; ++i) batch.seeds.push_back(Seed() / i);
    return batch;
}

}  // namespace reelsmith::testing
