#pragma once

#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

/// What a text encoder takes and gives.
struct CaptionLimits {
    int64_t rows;    ///< of an embedding
    int64_t tokens;  ///< of a caption
    std::function<bool(const std::string&)> cutsShort;
};

/// Warns of captions that the text encoder will cut short. Throws BadInput for a ready-made text embedding
/// that cannot be used; `takesEmbeddings` is false if the text encoder trains.
void checkCaptions(const Config& config, const ClipDataset& dataset, const CaptionLimits& needs,
                   bool takesEmbeddings, Log& log);

/// The clips of `data.path`, with their captions checked. Pre-encoded ones come whole, so they may have no
/// more than `mostFrames`, unless that is 0. Throws ConfigError.
std::unique_ptr<ClipSource> openCaptionedClips(const Config& config, const ClipRequirements& clips,
                                               const CaptionLimits& captions, bool takesEmbeddings, Log& log,
                                               int64_t mostFrames = 0);

}  // namespace reelsmith
