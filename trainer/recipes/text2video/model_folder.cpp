#include "trainer/recipes/text2video/model_folder.h"

#include <fcntl.h>

#include "trainer/hub/hub.h"
#include "trainer/models/diffusers_configs.h"
#include "trainer/models/model_files.h"

namespace reelsmith::text2video {
namespace {

constexpr int64_t publishedLatentSide = 32;  // 256 pixels

/// ModelScope's hub adds a configuration.json to diffusers folders too, so a `unet` folder decides.
std::optional<ModelScopeRelease> recogniseLayout(const fs::path& folder) {
    if (!fs::is_directory(folder / "unet") && fs::exists(folder / ModelScopeRelease::configurationName))
        return ModelScopeRelease(folder);
    for (const char* part : {"unet", "vae", "text_encoder", "tokenizer", "scheduler"}) {
        if (fs::is_directory(folder / part)) continue;
        throw BadInput("{} is neither a diffusers model folder nor a ModelScope release: it has no {} folder",
                       folder.string(), part);
    }
    return std::nullopt;
}

void writeJson(const fs::path& file, const nlohmann::json& content) {
    fs::create_directories(file.parent_path());
    writeAtomically(file, content.dump(2) + "\n");
}

/// A config that was read is passed on, since it also has what only diffusers uses, such as the default size.
nlohmann::json copiedConfig(const fs::path& folder) {
    nlohmann::json config = JsonFile(folder / "config.json").root();
    for (const char* stale : {"_name_or_path", "dtype", "torch_dtype"}) config.erase(stale);
    return config;
}

template <typename Network, typename Sizes>
void writeWeights(const fs::path& file, const NamedTensors& tensors, const Sizes& sizes) {
    fs::create_directories(file.parent_path());
    writeSafetensors(file, tensors);
    File(file, O_RDONLY).sync();
    ParameterSet expected;
    const Network network(Weights(expected), sizes);
    expected.check(TensorFile(file));
}

nlohmann::json pipelineIndex() {
    const auto part = [](const char* library, const char* name) {
        return nlohmann::json::array({library, name});
    };
    return {{"_class_name", "TextToVideoSDPipeline"},
            {"scheduler", part("diffusers", "DDIMScheduler")},
            {"text_encoder", part("transformers", "CLIPTextModel")},
            {"tokenizer", part("transformers", "CLIPTokenizer")},
            {"unet", part("diffusers", "UNet3DConditionModel")},
            {"vae", part("diffusers", "AutoencoderKL")}};
}

}  // namespace

ModelFolder::ModelFolder(const std::string& pathOrHfUrl, Log& log)
    : folder_(localModel(pathOrHfUrl, log)),
      original_(recogniseLayout(folder_)),
      unetConfig_(original_ ? original_->unetConfig() : UNet3dConfig::read(folder_ / "unet")),
      vaeConfig_(original_ ? original_->vaeConfig() : AutoencoderConfig::read(folder_ / "vae")),
      textConfig_(original_ ? original_->textConfig() : ClipTextConfig::read(folder_ / "text_encoder")),
      tokenizer_(original_ ? original_->tokenizer(log) : ClipTokenizer(folder_ / "tokenizer")) {}

JsonFile ModelFolder::scheduler() const {
    return original_ ? original_->scheduler() : JsonFile(folder_ / "scheduler" / "scheduler_config.json");
}

TensorFile ModelFolder::unetWeights() const {
    return original_ ? original_->unetWeights() : openWeights(folder_ / "unet");
}

TensorFile ModelFolder::vaeWeights() const {
    return original_ ? original_->vaeWeights() : AutoencoderKl::openWeights(folder_ / "vae");
}

TensorFile ModelFolder::textWeights() const {
    return original_ ? original_->textWeights() : ClipText::openWeights(folder_ / "text_encoder");
}

void ModelFolder::writeDiffusers(const fs::path& emptyFolder, const NamedTensors& unet,
                                 const NamedTensors& vae, const NamedTensors& text,
                                 const nlohmann::json& schedulerConfig) const {
    writeWeights<UNet3d>(emptyFolder / "unet/diffusion_pytorch_model.safetensors", unet, unetConfig_);
    writeWeights<AutoencoderKl>(emptyFolder / "vae/diffusion_pytorch_model.safetensors", vae, vaeConfig_);
    writeWeights<ClipText>(emptyFolder / "text_encoder/model.safetensors", text, textConfig_);
    tokenizer_.write(emptyFolder / "tokenizer", textConfig_.positions);

    const auto configOf = [&](const char* part, const auto& sizes) {
        return original_ ? diffusersConfig(sizes) : copiedConfig(folder_ / part);
    };
    nlohmann::json unetJson = configOf("unet", unetConfig_);
    if (unetJson["sample_size"].is_null()) unetJson["sample_size"] = publishedLatentSide;
    writeJson(emptyFolder / "unet/config.json", unetJson);
    writeJson(emptyFolder / "vae/config.json", configOf("vae", vaeConfig_));
    writeJson(emptyFolder / "text_encoder/config.json", configOf("text_encoder", textConfig_));

    nlohmann::json ddim = schedulerConfig;
    ddim["_class_name"] = "DDIMScheduler";
    if (ddim["clip_sample"].is_null()) ddim["clip_sample"] = false;  // our default, and not that of diffusers
    writeJson(emptyFolder / "scheduler/scheduler_config.json", ddim);
    writeJson(emptyFolder / "model_index.json", pipelineIndex());
}

}  // namespace reelsmith::text2video
