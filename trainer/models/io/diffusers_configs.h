#pragma once

#include "trainer/base/json.h"
#include "trainer/models/text/clip_text.h"
#include "trainer/models/unet/unet_3d_condition.h"
#include "trainer/models/vae/autoencoder_kl.h"

// The config.json from which diffusers or transformers builds the same network.

namespace reelsmith {

nlohmann::json diffusersConfig(const UNet3DConfig& config);
nlohmann::json diffusersConfig(const AutoencoderConfig& config);
nlohmann::json diffusersConfig(const ClipTextConfig& config);

}  // namespace reelsmith
