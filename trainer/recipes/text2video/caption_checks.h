#pragma once

#include "trainer/dataset/clip_dataset.h"
#include "trainer/recipes/text2video/model.h"

namespace reelsmith::text2video {

/// Warns of captions that the text encoder will cut short. Throws BadInput for a ready-made text embedding
/// that cannot be used; `takesEmbeddings` is false if the text encoder trains.
void checkCaptions(const ClipDataset& dataset, const Model& model, bool takesEmbeddings, Log& log);

}  // namespace reelsmith::text2video
