#pragma once

#include "trainer/models/video_vae.h"

namespace reelsmith::wan {

/// AutoencoderKLWan as a frozen VideoVae, which takes a video a few frames at a time.
const VaeType& vaeType();

}  // namespace reelsmith::wan
