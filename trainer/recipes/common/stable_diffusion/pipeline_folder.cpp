#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/io/pipeline_index.h"

namespace reelsmith {
namespace {

[[noreturn]] void throwMissingComponent(const fs::path& folder, const std::string& component) {
    throw BadInput("{} is not a diffusers model folder: it has no {} folder", folder.string(), component);
}

fs::path checkedPipelineFolder(fs::path folder) {
    expectPlainPipeline(folder, "unet");
    if (const std::string component = PipelineFolder::missingComponent(folder); !component.empty())
        throwMissingComponent(folder, component);
    return folder;
}

template <typename Network, typename NetworkConfig>
void writeChecked(const fs::path& file, const NamedTensors& tensors, const NetworkConfig& networkConfig) {
    writeWeights(file, tensors);
    ParameterSet expected;
    const Network network(Weights(expected), networkConfig);
    expected.loader().check(TensorFile(file));
}

}  // namespace

PipelineFolder::PipelineFolder(fs::path folder)
    : folder_(checkedPipelineFolder(std::move(folder))),
      vaeConfig_(AutoencoderConfig::read(folder_ / "vae")),
      textConfig_(ClipTextConfig::read(folder_ / "text_encoder")),
      tokenizer_(folder_ / "tokenizer") {}

PipelineFolder::PipelineFolder(fs::path folder, AutoencoderConfig vae, const ClipTextConfig& text,
                               ClipTokenizer tokenizer)
    : folder_(std::move(folder)),
      vaeConfig_(std::move(vae)),
      textConfig_(text),
      tokenizer_(std::move(tokenizer)) {}

std::string PipelineFolder::missingComponent(const fs::path& folder) {
    for (const char* component : {"unet", "vae", "text_encoder", "tokenizer", "scheduler"}) {
        if (!fs::is_directory(folder / component)) return component;
    }
    return {};
}

DownloadFilter PipelineFolder::downloadFilter(bool withUnet) {
    std::set<std::string> components{"vae", "text_encoder", "tokenizer"};
    if (withUnet) components.insert("unet");
    return {components};
}

JsonFile PipelineFolder::checkConfigs(const fs::path& folder) {
    expectPlainPipeline(folder, "unet");
    if (!fs::is_directory(folder / "unet")) throwMissingComponent(folder, "unet");
    AutoencoderConfig::read(folder / "vae");
    ClipTextConfig::read(folder / "text_encoder");
    return JsonFile(folder / "scheduler" / "scheduler_config.json");
}

JsonFile PipelineFolder::schedulerConfig() const {
    return JsonFile(folder_ / "scheduler" / "scheduler_config.json");
}

TensorFile PipelineFolder::vaeWeights() const {
    return AutoencoderKL::openWeights(folder_ / "vae");
}

TensorFile PipelineFolder::textWeights() const {
    return ClipTextModel::openWeights(folder_ / "text_encoder");
}

// The stored config is passed on, since it also has fields that only diffusers reads, such as sample_size.
nlohmann::json PipelineFolder::componentConfig(const std::string& component) const {
    nlohmann::json config = JsonFile(folder_ / component / "config.json").root();
    for (const char* stale : {"_name_or_path", "dtype", "torch_dtype"}) config.erase(stale);
    return config;
}

void PipelineFolder::writeDiffusers(const fs::path& folder, const NamedTensors& unet, const NamedTensors& vae,
                                    const NamedTensors& text, const nlohmann::json& scheduler) const {
    writeWeights(folder / "unet/diffusion_pytorch_model.safetensors", unet);
    writeChecked<AutoencoderKL>(folder / "vae/diffusion_pytorch_model.safetensors", vae, vaeConfig_);
    writeChecked<ClipTextModel>(folder / "text_encoder/model.safetensors", text, textConfig_);
    tokenizer_.write(folder / "tokenizer", textConfig_.positions);
    for (const char* component : {"unet", "vae", "text_encoder"})
        writeJson(folder / component / "config.json", componentConfig(component));

    nlohmann::json ddim = scheduler;
    ddim["_class_name"] = "DDIMScheduler";
    if (ddim["clip_sample"].is_null()) ddim["clip_sample"] = false;  // our default, and not that of diffusers
    writeJson(folder / "scheduler/scheduler_config.json", ddim);

    const auto component = [](const char* library, const std::string& name) {
        return nlohmann::json::array({library, name});
    };
    nlohmann::json index{{"_class_name", pipelineClass()},
                         {"scheduler", component("diffusers", "DDIMScheduler")},
                         {"text_encoder", component("transformers", "CLIPTextModel")},
                         {"tokenizer", component("transformers", "CLIPTokenizer")},
                         {"unet", component("diffusers", componentConfig("unet").value(
                                                             "_class_name", "UNet2DConditionModel"))},
                         {"vae", component("diffusers", "AutoencoderKL")}};
    if (pipelineClass() == PipelineFolder::pipelineClass()) {
        index["safety_checker"] = index["feature_extractor"] = nlohmann::json::array({nullptr, nullptr});
        index["requires_safety_checker"] = false;
    }
    writeJson(folder / "model_index.json", index);
}

}  // namespace reelsmith
