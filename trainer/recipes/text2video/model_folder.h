#pragma once

#include <optional>

#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/text2video/modelscope_release.h"

namespace reelsmith::text2video {

/// A text-to-video model on disk, as a diffusers folder or in ModelScope's original layout. Weights have the
/// keys of diffusers either way.
class ModelFolder : public PipelineFolder {
public:
    /// A local folder. For ModelScope's layout, this may download CLIP's vocabulary.
    ModelFolder(const fs::path& folder, Log& log);

    /// Checks the components' configs as the constructor would, and returns the scheduler's.
    static JsonFile checkConfigs(const fs::path& folder);

    const UNet3DConfig& unetConfig() const { return unetConfig_; }
    TensorFile unetWeights() const;

    JsonFile schedulerConfig() const override;
    TensorFile vaeWeights() const override;
    TensorFile textWeights() const override;
    std::string pipelineClass() const override { return "TextToVideoSDPipeline"; }
    nlohmann::json componentConfig(const std::string& component) const override;

private:
    struct Layout {
        fs::path folder;
        std::optional<ModelScopeRelease> original;
        UNet3DConfig unet;
    };
    static Layout detectLayout(const fs::path& folder);
    ModelFolder(Layout layout, Log& log);

    std::optional<ModelScopeRelease> original_;
    UNet3DConfig unetConfig_;
};

}  // namespace reelsmith::text2video
