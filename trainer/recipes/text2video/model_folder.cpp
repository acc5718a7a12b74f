#include "trainer/recipes/text2video/model_folder.h"

#include "trainer/models/io/diffusers_configs.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/io/pipeline_index.h"

namespace reelsmith::text2video {
namespace {

constexpr int64_t publishedLatentSide = 32;  // 256 pixels

/// ModelScope's hub adds a configuration.json to diffusers folders too, so a `unet` folder decides.
bool isOriginalRelease(const fs::path& folder) {
    return !fs::is_directory(folder / "unet") && fs::exists(folder / ModelScopeRelease::configurationName);
}

}  // namespace

JsonFile ModelFolder::checkConfigs(const fs::path& folder) {
    if (isOriginalRelease(folder)) {
        const ModelScopeRelease release(folder);
        release.unetConfig();
        return release.schedulerConfig();
    }
    JsonFile scheduler = PipelineFolder::checkConfigs(folder);
    UNet3DConfig::read(folder / "unet");
    return scheduler;
}

ModelFolder::Layout ModelFolder::detectLayout(const fs::path& folder) {
    if (isOriginalRelease(folder)) {
        const ModelScopeRelease release(folder);
        return {folder, release, release.unetConfig()};
    }
    expectPlainPipeline(folder, "unet");
    if (const std::string component = missingComponent(folder); !component.empty()) {
        throw BadInput("{} is neither a diffusers model folder nor a ModelScope release: it has no {} folder",
                       folder.string(), component);
    }
    return {folder, std::nullopt, UNet3DConfig::read(folder / "unet")};
}

ModelFolder::ModelFolder(const fs::path& folder, Log& log) : ModelFolder(detectLayout(folder), log) {}

ModelFolder::ModelFolder(Layout layout, Log& log)
    : PipelineFolder(
          layout.folder,
          layout.original ? layout.original->vaeConfig() : AutoencoderConfig::read(layout.folder / "vae"),
          layout.original ? layout.original->textConfig()
                          : ClipTextConfig::read(layout.folder / "text_encoder"),
          layout.original ? layout.original->tokenizer(log) : ClipTokenizer(layout.folder / "tokenizer")),
      original_(std::move(layout.original)),
      unetConfig_(std::move(layout.unet)) {}

JsonFile ModelFolder::schedulerConfig() const {
    return original_ ? original_->schedulerConfig() : PipelineFolder::schedulerConfig();
}

TensorFile ModelFolder::unetWeights() const {
    return original_ ? original_->unetWeights() : openWeights(path() / "unet");
}

TensorFile ModelFolder::vaeWeights() const {
    return original_ ? original_->vaeWeights() : PipelineFolder::vaeWeights();
}

TensorFile ModelFolder::textWeights() const {
    return original_ ? original_->textWeights() : PipelineFolder::textWeights();
}

nlohmann::json ModelFolder::componentConfig(const std::string& component) const {
    if (component == "unet") {
        nlohmann::json config =
            original_ ? diffusersConfig(unetConfig_) : PipelineFolder::componentConfig(component);
        config["_class_name"] = "UNet3DConditionModel";
        if (config["sample_size"].is_null()) config["sample_size"] = publishedLatentSide;
        return config;
    }
    if (!original_) return PipelineFolder::componentConfig(component);
    return component == "vae" ? diffusersConfig(vaeConfig()) : diffusersConfig(textConfig());
}

}  // namespace reelsmith::text2video
