#pragma once

#include "trainer/dataset/clip_dataset.h"
#include "trainer/recipes/common/latent_diffusion.h"

namespace reelsmith {

/// Warns of captions that the text encoder will cut short. Throws BadInput for a ready-made text embedding
/// that cannot be used; `takesEmbeddings` is false if the text encoder trains.
void checkCaptions(const ClipDataset& dataset, const LatentDiffusion& model, bool takesEmbeddings, Log& log);

/// The clips of `data.path`, with their captions checked. Pre-encoded ones come whole, so they may have no
/// more than `mostFrames`, unless that is 0. Throws ConfigError.
std::unique_ptr<SampleSource> openCaptionedClips(const Config& config, const LatentDiffusion& model,
                                                 bool takesEmbeddings, Log& log, int64_t mostFrames = 0);

}  // namespace reelsmith
