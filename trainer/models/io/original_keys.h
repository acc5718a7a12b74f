#pragma once

#include "trainer/models/text/clip_text.h"
#include "trainer/models/unet/unet_3d_condition.h"
#include "trainer/models/vae/autoencoder_kl.h"

// Checkpoints of the code bases that the models came from, seen under the keys and shapes of diffusers and
// transformers. A key that no rule knows is kept, so that binding reports it.

namespace reelsmith {

TensorFile fromModelScopeUnet(TensorFile file, const UNet3DConfig& config);

/// From the autoencoder of latent-diffusion, alone or as the `first_stage_model` of a whole checkpoint.
TensorFile fromLatentDiffusionVae(TensorFile file);

/// The text tower of an OpenCLIP model without its last layer, since denoisers read the one before.
TensorFile fromOpenClipText(TensorFile file);

/// The sizes of what the two functions above return. Their files come with no config, so what shapes cannot
/// tell is as in the published models: 32 groups, heads 64 wide, and the exact GELU.
AutoencoderConfig inferVaeConfig(const TensorFile& file);
ClipTextConfig inferTextConfig(const TensorFile& file);

}  // namespace reelsmith
