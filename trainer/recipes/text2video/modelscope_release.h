#pragma once

#include "trainer/base/json.h"
#include "trainer/base/log.h"
#include "trainer/models/io/original_keys.h"
#include "trainer/text/clip/clip_tokenizer.h"

namespace reelsmith::text2video {

/// A model as ModelScope released it: configuration.json, and the three PyTorch files that it names.
/// Every member throws BadInput.
class ModelScopeRelease {
public:
    static constexpr auto configurationName = "configuration.json";

    explicit ModelScopeRelease(const fs::path& folder);

    UNet3DConfig unetConfig() const;
    /// configuration.json leaves these two out, so they are inferred from the weights' shapes, or without the
    /// weights are those of the published model.
    AutoencoderConfig vaeConfig() const;
    ClipTextConfig textConfig() const;
    JsonFile schedulerConfig() const;

    /// The release has no vocabulary. One in its folder is taken, or else CLIP's from the Hub.
    ClipTokenizer tokenizer(Log& log) const;

    TensorFile unetWeights() const;
    TensorFile vaeWeights() const;
    TensorFile textWeights() const;

private:
    explicit ModelScopeRelease(const JsonFile& configuration);
    fs::path weightsFile(const std::string& key) const;

    fs::path folder_;
    JsonFile modelConfig_;  // model.model_cfg
    JsonFile modelArgs_;    // model.model_args
};

}  // namespace reelsmith::text2video
