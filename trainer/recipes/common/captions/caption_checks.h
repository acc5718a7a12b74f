#pragma once

#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

/// The sequence lengths of a text encoder.
struct CaptionLimits {
    int64_t embeddingLength;  ///< the tokens of an embedding, with special tokens and padding
    int64_t maxTokens;        ///< the tokens of a caption that fit
    std::function<bool(const std::string&)> truncates;
};

/// Warns of captions that are missing or will be truncated, and throws ConfigError for a precomputed text
/// embedding that cannot be used. `takesEmbeddings` is false if the text encoder trains.
void checkCaptions(const Config& config, const ClipDataset& dataset, const CaptionLimits& limits,
                   bool takesEmbeddings, Log& log);

/// The clips of `data.path`, with their captions checked. Pre-encoded clips cannot be shortened, so they may
/// have at most `maxFrames`, unless that is 0. Throws ConfigError.
std::unique_ptr<ClipSource> openCaptionedClips(const Config& config, const ClipRequirements& clips,
                                               const CaptionLimits& captions, bool takesEmbeddings, Log& log,
                                               int64_t maxFrames = 0);

}  // namespace reelsmith
