#pragma once

#include "trainer/recipes/common/downloads/model_source.h"

namespace reelsmith::outpaint {

/// The models that the recipe reads. All but `base` may be unset.
struct ModelSources {
    ModelSource base;
    ModelSource checkpoint;  ///< replaces the UNet's weights in `base`
    ModelSource motionModule;
    ModelSource ipAdapter;
    std::optional<ModelSource> anchorEncoder;  ///< nothing if the model takes no anchor
    bool randomAnchorEncoder = false;          ///< only its config is read

    static ModelSources from(const Config& config);
};

}  // namespace reelsmith::outpaint
