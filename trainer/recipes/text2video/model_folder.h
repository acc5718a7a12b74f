#pragma once

#include <optional>

#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/text2video/modelscope_release.h"

namespace reelsmith::text2video {

/// A text-to-video model on disk, as a diffusers folder or in ModelScope's original layout. Weights have the
/// keys of diffusers either way.
class ModelFolder : public PipelineFolder {
public:
    /// Downloads an hf:// model that is not in the cache.
    explicit ModelFolder(const std::string& pathOrHfUrl, Log& log, const DownloadFilter& wanted = {});

    /// Refuses what the constructor would, as far as the configs tell, and returns the scheduler's.
    static JsonFile checkConfigs(const fs::path& folder);

    const UNet3DConfig& unetConfig() const { return unetConfig_; }
    TensorFile unetWeights() const;

    JsonFile scheduler() const override;
    TensorFile vaeWeights() const override;
    TensorFile textWeights() const override;
    std::string pipelineClass() const override { return "TextToVideoSDPipeline"; }
    nlohmann::json configOf(const std::string& part) const override;

private:
    struct Place {
        fs::path folder;
        std::optional<ModelScopeRelease> original;
        UNet3DConfig unet;
    };
    static Place recogniseLayout(const fs::path& folder);
    ModelFolder(Place place, Log& log);

    std::optional<ModelScopeRelease> original_;
    UNet3DConfig unetConfig_;
};

}  // namespace reelsmith::text2video
