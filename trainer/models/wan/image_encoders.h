#pragma once

// How Wan's 14B image-to-video models see a clip's first frame, and first-last-frame models its last too.

#include "trainer/models/family.h"
#include "trainer/models/wan/transformer_config.h"

namespace reelsmith::wan {

/// Gives [f,h,w,4+C]: which frames are given, and the normalised latents of a clip that is grey in all
/// others. Throws BadInput.
ImageEncoder conditionEncoder(VideoVae& vae, const WanTransformerConfig& config);

/// Gives CLIP's tokens [T,imageDim] of the given frames. Throws BadInput.
ImageEncoder openClipEncoder(const fs::path& place, const WanTransformerConfig& config);

}  // namespace reelsmith::wan
