#pragma once

#include "trainer/models/vision/clip_vision.h"

namespace reelsmith {

// Both throw BadInput.

/// The vision tower in a folder or a file of any layout, under transformers' keys without "vision_model.".
TensorFile openClipVisionWeights(const fs::path& place);

/// From the config.json at `place`, or else from the shapes in its `weights`.
ClipVisionConfig readClipVisionConfig(const fs::path& place, const TensorFile& weights);

}  // namespace reelsmith
