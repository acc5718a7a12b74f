#pragma once

#include "trainer/base/json.h"
#include "trainer/models/videomae/video_mae.h"

namespace reelsmith {

/// A checkpoint of V-SWIFT, MCG-NJU's VideoMAE or transformers, under the names that VideoMaeForPreTraining
/// declares. It may be an encoder alone, or a fine-tuned one, whose classifier is left out.
struct VideoMaeCheckpoint {
    /// `path` is a file, or a folder with config.json. Throws BadInput.
    explicit VideoMaeCheckpoint(const fs::path& path);

    bool hasDecoder() const { return config.decoder.depth > 0; }

    TensorFile weights;
    /// From the tensors' shapes. A stack has 0 heads if no config.json says, and its width is not a published
    /// one.
    VideoMaeConfig config;
};

/// Refuses the config.json of another network. Throws BadInput.
void expectVideoMae(const JsonFile& json);

/// What the names of the encoder's tensors start with, unless it is saved alone.
inline constexpr std::string_view videoMaeEncoderPrefix = "videomae.";

/// A tensor's name in the published files, which every release of transformers reads.
std::string publishedVideoMaeName(std::string name);

/// The config.json of VideoMAEForPreTraining, or else of VideoMAEModel, for clips of [F,H,W].
nlohmann::json transformersConfig(const VideoMaeConfig& config, const Shape& clip, bool withDecoder);

}  // namespace reelsmith
