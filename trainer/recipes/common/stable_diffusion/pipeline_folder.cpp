#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"

#include "trainer/models/io/model_files.h"
#include "trainer/models/io/pipeline_index.h"

namespace reelsmith {
namespace {

[[noreturn]] void refuseWithout(const fs::path& folder, const std::string& part) {
    throw BadInput("{} is not a diffusers model folder: it has no {} folder", folder.string(), part);
}

fs::path asPipeline(fs::path folder) {
    expectPlainPipeline(folder, "unet");
    if (const std::string part = PipelineFolder::missingPart(folder); !part.empty())
        refuseWithout(folder, part);
    return folder;
}

template <typename Network, typename Sizes>
void writeChecked(const fs::path& file, const NamedTensors& tensors, const Sizes& sizes) {
    writeWeights(file, tensors);
    ParameterSet expected;
    const Network network(Weights(expected), sizes);
    expected.loader().check(TensorFile(file));
}

}  // namespace

PipelineFolder::PipelineFolder(fs::path folder)
    : folder_(asPipeline(std::move(folder))),
      vaeConfig_(AutoencoderConfig::read(folder_ / "vae")),
      textConfig_(ClipTextConfig::read(folder_ / "text_encoder")),
      tokenizer_(folder_ / "tokenizer") {}

PipelineFolder::PipelineFolder(fs::path folder, AutoencoderConfig vae, const ClipTextConfig& text,
                               ClipTokenizer tokenizer)
    : folder_(std::move(folder)),
      vaeConfig_(std::move(vae)),
      textConfig_(text),
      tokenizer_(std::move(tokenizer)) {}

std::string PipelineFolder::missingPart(const fs::path& folder) {
    for (const char* part : {"unet", "vae", "text_encoder", "tokenizer", "scheduler"}) {
        if (!fs::is_directory(folder / part)) return part;
    }
    return {};
}

DownloadFilter PipelineFolder::wanted(bool withUnet) {
    std::set<std::string> parts{"vae", "text_encoder", "tokenizer"};
    if (withUnet) parts.insert("unet");
    return {parts};
}

JsonFile PipelineFolder::checkConfigs(const fs::path& folder) {
    expectPlainPipeline(folder, "unet");
    if (!fs::is_directory(folder / "unet")) refuseWithout(folder, "unet");
    AutoencoderConfig::read(folder / "vae");
    ClipTextConfig::read(folder / "text_encoder");
    return JsonFile(folder / "scheduler" / "scheduler_config.json");
}

JsonFile PipelineFolder::scheduler() const {
    return JsonFile(folder_ / "scheduler" / "scheduler_config.json");
}

TensorFile PipelineFolder::vaeWeights() const {
    return AutoencoderKL::openWeights(folder_ / "vae");
}

TensorFile PipelineFolder::textWeights() const {
    return ClipTextModel::openWeights(folder_ / "text_encoder");
}

// A config that was read is passed on, since it also has what only diffusers uses, such as the default size.
nlohmann::json PipelineFolder::configOf(const std::string& part) const {
    nlohmann::json config = JsonFile(folder_ / part / "config.json").root();
    for (const char* stale : {"_name_or_path", "dtype", "torch_dtype"}) config.erase(stale);
    return config;
}

void PipelineFolder::writeDiffusers(const fs::path& folder, const NamedTensors& unet, const NamedTensors& vae,
                                    const NamedTensors& text, const nlohmann::json& schedulerConfig) const {
    writeWeights(folder / "unet/diffusion_pytorch_model.safetensors", unet);
    writeChecked<AutoencoderKL>(folder / "vae/diffusion_pytorch_model.safetensors", vae, vaeConfig_);
    writeChecked<ClipTextModel>(folder / "text_encoder/model.safetensors", text, textConfig_);
    tokenizer_.write(folder / "tokenizer", textConfig_.positions);
    for (const char* part : {"unet", "vae", "text_encoder"})
        writeJson(folder / part / "config.json", configOf(part));

    nlohmann::json ddim = schedulerConfig;
    ddim["_class_name"] = "DDIMScheduler";
    if (ddim["clip_sample"].is_null()) ddim["clip_sample"] = false;  // our default, and not that of diffusers
    writeJson(folder / "scheduler/scheduler_config.json", ddim);

    const auto part = [](const char* library, const std::string& name) {
        return nlohmann::json::array({library, name});
    };
    nlohmann::json index{
        {"_class_name", pipelineClass()},
        {"scheduler", part("diffusers", "DDIMScheduler")},
        {"text_encoder", part("transformers", "CLIPTextModel")},
        {"tokenizer", part("transformers", "CLIPTokenizer")},
        {"unet", part("diffusers", configOf("unet").value("_class_name", "UNet2DConditionModel"))},
        {"vae", part("diffusers", "AutoencoderKL")}};
    if (pipelineClass() == PipelineFolder::pipelineClass()) {
        index["safety_checker"] = index["feature_extractor"] = nlohmann::json::array({nullptr, nullptr});
        index["requires_safety_checker"] = false;
    }
    writeJson(folder / "model_index.json", index);
}

}  // namespace reelsmith
