#pragma once

#include <optional>

#include "trainer/recipes/text2video/modelscope_release.h"

namespace reelsmith::text2video {

/// A text-to-video model on disk, as a diffusers folder or in ModelScope's original layout. Weights have the
/// keys of diffusers either way, and need not exist until they are asked for. Every member throws BadInput.
class ModelFolder {
public:
    /// Downloads an hf:// model that is not in the cache.
    explicit ModelFolder(const std::string& pathOrHfUrl, Log& log);

    /// The local folder.
    const fs::path& path() const { return folder_; }

    const UNet3dConfig& unetConfig() const { return unetConfig_; }
    const AutoencoderConfig& vaeConfig() const { return vaeConfig_; }
    const ClipTextConfig& textConfig() const { return textConfig_; }
    ClipTokenizer tokenizer() const { return tokenizer_; }
    JsonFile scheduler() const;

    TensorFile unetWeights() const;
    TensorFile vaeWeights() const;
    TensorFile textWeights() const;

    /// Writes a whole pipeline that diffusers loads, with these tensors in the types that they have, and with
    /// DDIM as its sampler. The tensors must fit the configs.
    void writeDiffusers(const fs::path& emptyFolder, const NamedTensors& unet, const NamedTensors& vae,
                        const NamedTensors& text, const nlohmann::json& schedulerConfig) const;

private:
    fs::path folder_;
    std::optional<ModelScopeRelease> original_;
    UNet3dConfig unetConfig_;
    AutoencoderConfig vaeConfig_;
    ClipTextConfig textConfig_;
    ClipTokenizer tokenizer_;
};

}  // namespace reelsmith::text2video
