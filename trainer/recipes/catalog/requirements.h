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
/// Of `model.vae` if the recipe has that setting and it is set, or else of `model.path`.
JsonFile peekVaeConfig(const Config& config);

/// What `read` makes of `json`, or of an empty config if that is invalid: the engine reports it when it loads
/// the model.
template <typename Read>
auto readLeniently(const JsonFile& json, const Read& read) {
    try {
        return read(json);
    } catch (const BadInput&) {
        return read(peekModelConfig({}));
    }
}

/// For a UNet between the AutoencoderKL and the CLIP text encoder of `model.path`.
DataRequirements stableDiffusionRequirements(const Config& config);

/// For such a UNet, once those are known. A `textWidth` of 0 is unknown.
ClipRequirements unetClipRequirements(const LatentFormat& format, int64_t textWidth);
/// For a causal video autoencoder on its own, which takes pixels only.
ClipRequirements videoVaeClipRequirements(const LatentFormat& format);
/// For a family's transformer on latents of that format.
ClipRequirements videoClipRequirements(const FamilySpec& family, const LatentFormat& format,
                                       const ModelInputs& inputs = {});

}  // namespace reelsmith
