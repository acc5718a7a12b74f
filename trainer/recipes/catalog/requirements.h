#pragma once

// The parts of RecipeInfo::requirements that several recipes share.

#include "trainer/config/config.h"
#include "trainer/models/spec/family_spec.h"

namespace reelsmith {

/// The config.json of the model in `path`, or of its `component` subfolder if it has that. Empty if there is
/// none to read, as for a single file or an hf:// address.
JsonFile peekModelConfig(const std::string& path, const std::string& component = {});

/// For a diffusers AutoencoderKL, with Stable Diffusion's sizes where `vaeConfig` gives none.
LatentFormat peekImageLatentFormat(const JsonFile& vaeConfig);
/// What `read` makes of `vaeConfig`, or the published format if it is invalid.
LatentFormat peekLatentFormat(const JsonFile& vaeConfig, LatentFormat (*read)(const JsonFile&));

/// For a UNet between the AutoencoderKL and the CLIP text encoder of `model.path`.
DataRequirements stableDiffusionRequirements(const Config& config);

/// For a causal video autoencoder on its own, which takes pixels only.
ClipRequirements videoVaeClipRequirements(const LatentFormat& format);
/// For a family's transformer on latents of that format.
ClipRequirements videoClipRequirements(const FamilySpec& family, const LatentFormat& format);

}  // namespace reelsmith
