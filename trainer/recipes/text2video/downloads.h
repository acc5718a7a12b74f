#pragma once

#include "trainer/recipes/common/downloads/model_source.h"

namespace reelsmith::text2video {

/// The pipeline in `model.path`, without the weights of a UNet that trains from scratch.
ModelSource baseModel(const Config& config);

}  // namespace reelsmith::text2video
