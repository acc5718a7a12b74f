#pragma once

#include "trainer/base/json.h"
#include "trainer/hub/selection.h"
#include "trainer/models/text/clip_text.h"
#include "trainer/models/vae/autoencoder_kl.h"
#include "trainer/text/clip/clip_tokenizer.h"

namespace reelsmith {

/// A diffusers pipeline on disk: an autoencoder, a CLIP text encoder, a tokenizer and a scheduler, around a
/// `unet` that is the recipe's to read. Weights need not exist until they are asked for. Every member throws
/// BadInput.
class PipelineFolder {
public:
    /// A local folder, as resolveModelPath() gives.
    explicit PipelineFolder(fs::path folder);
    PipelineFolder(const PipelineFolder&) = default;
    PipelineFolder& operator=(const PipelineFolder&) = default;
    virtual ~PipelineFolder() = default;

    /// The first of a pipeline's folders that is not in `folder`; empty if all are.
    static std::string missingPart(const fs::path& folder);

    /// What is read of one, if its UNet's weights are or are not.
    static DownloadFilter wanted(bool withUnet);
    /// Refuses what the constructor would, as far as the configs tell, and returns the scheduler's.
    static JsonFile checkConfigs(const fs::path& folder);

    const fs::path& path() const { return folder_; }
    const AutoencoderConfig& vaeConfig() const { return vaeConfig_; }
    const ClipTextConfig& textConfig() const { return textConfig_; }
    ClipTokenizer tokenizer() const { return tokenizer_; }

    virtual JsonFile scheduler() const;
    virtual TensorFile vaeWeights() const;
    virtual TensorFile textWeights() const;
    virtual std::string pipelineClass() const { return "StableDiffusionPipeline"; }
    /// What an export gets as the config.json of "unet", "vae" or "text_encoder".
    virtual nlohmann::json configOf(const std::string& part) const;

    /// Writes a whole pipeline that diffusers loads, with these tensors in the types that they
    /// have, and with DDIM as its sampler. The tensors must fit the configs.
    void writeDiffusers(const fs::path& folder, const NamedTensors& unet, const NamedTensors& vae,
                        const NamedTensors& text, const nlohmann::json& schedulerConfig) const;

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
