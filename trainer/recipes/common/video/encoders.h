#pragma once

// A family's frozen networks as the engine's cached encoders. The networks must outlive them.

#include "trainer/dataloader/encoders.h"
#include "trainer/models/family.h"

namespace reelsmith {

/// In a batch and in previews: the embedding of the negative prompt.
inline constexpr auto negativeEmbeddingName = "negative_embedding";

/// Gives "latent_mean", not normalised.
CachedEncoder latentEncoder(VideoVae& vae);

CachedEncoder imageEncoder(const ImageEncoder& encoder);

CachedEncoder promptEncoder(std::string name, TextEncoder& encoder, TextInput::TextOf textOf = {});
CachedEncoder negativePromptEncoder(TextEncoder& encoder, TextInput::TextOf textOf = {});

}  // namespace reelsmith
