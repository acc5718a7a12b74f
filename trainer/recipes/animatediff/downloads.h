#pragma once

#include "trainer/recipes/common/downloads/model_source.h"

namespace reelsmith::animatediff {

/// The models that the recipe reads. All but `base` may be unset.
struct ModelSources {
    ModelSource base;
    ModelSource unet;  ///< replaces the UNet's weights in `base`
    ModelSource motionModule;
    ModelSource domainAdapter;
    ModelSource motionLora;

    static ModelSources from(const Config& config);
};

}  // namespace reelsmith::animatediff
