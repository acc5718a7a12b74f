#include "trainer/recipes/text2video/model_folder.h"

#include "trainer/hub/hub.h"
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
        return release.scheduler();
    }
    JsonFile scheduler = PipelineFolder::checkConfigs(folder);
    UNet3DConfig::read(folder / "unet");
    return scheduler;
}

ModelFolder::Place ModelFolder::recogniseLayout(const fs::path& folder) {
    if (isOriginalRelease(folder)) {
        const ModelScopeRelease release(folder);
        return {folder, release, release.unetConfig()};
    }
    expectPlainPipeline(folder, "unet");
    if (const std::string part = missingPart(folder); !part.empty()) {
        throw BadInput("{} is neither a diffusers model folder nor a ModelScope release: it has no {} folder",
                       folder.string(), part);
    }
    return {folder, std::nullopt, UNet3DConfig::read(folder / "unet")};
}

ModelFolder::ModelFolder(const std::string& pathOrHfUrl, Log& log, const DownloadFilter& wanted)
    : ModelFolder(recogniseLayout(resolveModelPath(pathOrHfUrl, log, wanted)), log) {}

ModelFolder::ModelFolder(Place place, Log& log)
    : PipelineFolder(
          place.folder,
          place.original ? place.original->vaeConfig() : AutoencoderConfig::read(place.folder / "vae"),
          place.original ? place.original->textConfig() : ClipTextConfig::read(place.folder / "text_encoder"),
          place.original ? place.original->tokenizer(log) : ClipTokenizer(place.folder / "tokenizer")),
      original_(std::move(place.original)),
      unetConfig_(std::move(place.unet)) {}

JsonFile ModelFolder::scheduler() const {
    return original_ ? original_->scheduler() : PipelineFolder::scheduler();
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

nlohmann::json ModelFolder::configOf(const std::string& part) const {
    if (part == "unet") {
        nlohmann::json config = original_ ? diffusersConfig(unetConfig_) : PipelineFolder::configOf(part);
        config["_class_name"] = "UNet3DConditionModel";
        if (config["sample_size"].is_null()) config["sample_size"] = publishedLatentSide;
        return config;
    }
    if (!original_) return PipelineFolder::configOf(part);
    return part == "vae" ? diffusersConfig(vaeConfig()) : diffusersConfig(textConfig());
}

}  // namespace reelsmith::text2video
