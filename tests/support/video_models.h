#pragma once

// For tests of the small models that tests/oracle/video_models.py writes.

#include "tests/support/oracle.h"
#include "trainer/models/family_registry.h"
#include "trainer/models/sana/transformer.h"

namespace reelsmith::testing {

inline fs::path videoFixture(const fs::path& name) {
    return fixture("video" / name);
}

inline const FamilyRegistry& families() {
    return FamilyRegistry::builtIn();
}

/// With gradients for every tensor.
struct LoadedTransformer {
    explicit LoadedTransformer(const fs::path& name)
        : network(families().readModel(videoFixture(name))->makeTransformer(Weights(parameters))) {
        loadForGradients(parameters, families().openTransformer(videoFixture(name)));
    }

    const SanaVideoTransformer3DModel& sana() const {
        return dynamic_cast<const SanaVideoTransformer3DModel&>(*network);
    }

    ParameterSet parameters;
    std::unique_ptr<VideoTransformer> network;
};

}  // namespace reelsmith::testing
