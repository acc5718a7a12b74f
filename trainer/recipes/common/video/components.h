#pragma once

#include "trainer/hub/selection.h"
#include "trainer/models/video_transformer.h"
#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/prompt_encoder.h"
#include "trainer/recipes/common/video_codec.h"

namespace reelsmith {

/// What is read of the place that a part's own setting gives.
DownloadFilter wantedAs(const std::string& part, const std::string& given);

/// Finds the parts of a SANA-Video or Wan model: in its own setting, or else in the folder that
/// `SECTION.path` names, in diffusers' layout or the original one. Reads no weights. Every member throws
/// ConfigError.
class VideoComponents {
public:
    /// `section` is model or teacher. The arguments must outlive this.
    VideoComponents(const Config& config, std::string section, Log& log);

    const TransformerSizes& sizes() const { return sizes_; }

    /// Binds the weights that `setting` names, or with an empty one the model's own. Of a
    /// distillation's checkpoint it takes the `role`.
    void bindTransformer(ParameterSet& parameters, const std::string& setting,
                         const std::string& role = "generator") const;
    /// Each is checked against the transformer's sizes.
    std::unique_ptr<VideoCodec> openCodec() const;
    std::unique_ptr<PromptEncoder> openTextEncoder() const;

private:
    std::string key(const std::string& name) const { return section_ + "." + name; }
    /// The setting's path, or the first of `usual` that the model's folder has. Empty if there is none.
    fs::path find(const std::string& name, std::initializer_list<const char*> usual) const;

    const Config& config_;
    std::string section_;
    Log& log_;
    fs::path root_;
    TransformerSizes sizes_;
};

/// The root of a transformer with the adapters that the settings ask for.
Weights withTransformerAdapters(ParameterSet& parameters, const Config& config,
                                const TransformerSizes& sizes);
LoraModel adaptedTransformer(ParameterSet& parameters, const TransformerSizes& sizes);

}  // namespace reelsmith
