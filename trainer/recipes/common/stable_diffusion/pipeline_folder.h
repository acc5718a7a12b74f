#pragma once

#include "trainer/base/json.h"
#include "trainer/hub/selection.h"
#include "trainer/models/text/clip_text.h"
#include "trainer/models/vae/autoencoder_kl.h"
#include "trainer/text/clip/clip_tokenizer.h"

namespace reelsmith {

/// A diffusers pipeline on disk: a VAE, a CLIP text encoder, a tokenizer and a scheduler. The recipe reads
/// the `unet` folder itself. Weights need not exist until they are asked for. Every member throws BadInput.
class PipelineFolder {
public:
    /// A local folder, as resolveModelPath() gives.
    explicit PipelineFolder(fs::path folder);
    PipelineFolder(const PipelineFolder&) = default;
    PipelineFolder& operator=(const PipelineFolder&) = default;
    virtual ~PipelineFolder() = default;

    /// The first component whose folder is missing; empty if none is.
    static std::string missingComponent(const fs::path& folder);

    /// The components to download, with or without the UNet's weights.
    static DownloadFilter downloadFilter(bool withUnet);
    /// Checks the components' configs as the constructor would, and returns the scheduler's.
    static JsonFile checkConfigs(const fs::path& folder);

    const fs::path& path() const { return folder_; }
    const AutoencoderConfig& vaeConfig() const { return vaeConfig_; }
    const ClipTextConfig& textConfig() const { return textConfig_; }
    ClipTokenizer tokenizer() const { return tokenizer_; }

    virtual JsonFile schedulerConfig() const;
    virtual TensorFile vaeWeights() const;
    virtual TensorFile textWeights() const;
    virtual std::string pipelineClass() const { return "StableDiffusionPipeline"; }
    /// The config.json that an export gives "unet", "vae" or "text_encoder".
    virtual nlohmann::json componentConfig(const std::string& component) const;

    /// Writes a pipeline that diffusers loads, with a DDIMScheduler. The tensors keep their dtypes, and must
    /// fit the configs.
    void writeDiffusers(const fs::path& folder, const NamedTensors& unet, const NamedTensors& vae,
                        const NamedTensors& text, const nlohmann::json& scheduler) const;

protected:
    PipelineFolder(fs::path folder, AutoencoderConfig vae, const ClipTextConfig& text,
                   ClipTokenizer tokenizer);

private:
    fs::path folder_;
    AutoencoderConfig vaeConfig_;
    ClipTextConfig textConfig_;
    ClipTokenizer tokenizer_;
};

}  // namespace reelsmith
