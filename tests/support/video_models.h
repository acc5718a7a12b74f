#pragma once

// For tests of the small models that tests/oracle/video_models.py writes.

#include "tests/support/oracle.h"
#include "trainer/models/sana/transformer.h"
#include "trainer/models/transformer_files.h"

namespace reelsmith::testing {

inline fs::path videoFixture(const fs::path& name) {
    return fixture("video" / name);
}

/// With gradients for every tensor.
struct LoadedTransformer {
    explicit LoadedTransformer(const fs::path& name)
        : network(makeTransformer(Weights(parameters), readTransformerSizes(videoFixture(name)))) {
        loadForGradients(parameters, openTransformer(videoFixture(name)));
    }

    const SanaTransformer& sana() const { return dynamic_cast<const SanaTransformer&>(*network); }

    ParameterSet parameters;
    std::unique_ptr<VideoTransformer> network;
};

}  // namespace reelsmith::testing
