#include "trainer/recipes/animatediff/motion_unet.h"

#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/recipes/animatediff/variant.h"
#include "trainer/weights/lora.h"

namespace reelsmith::animatediff {
namespace {

bool contains(const std::string& name, std::string_view part) {
    return name.find(part) != std::string::npos;
}

bool trainsImages(const Config& config) {
    return config.text("model.train") == "image";
}

NameFilter trainedPart(const Config& config) {
    return [onlyMotion = config.text("model.train") == "motion"](const std::string& name) {
        return !onlyMotion || UNetMotionModel::isMotionKey(name);
    };
}

std::optional<TensorFile> openIfSet(const Config& config, std::string_view key, Log& log) {
    if (config.text(key).empty()) return std::nullopt;
    return config.blame(key, [&] { return openMotionWeights(resolveModelPath(config.text(key), log)); });
}

/// A text-to-video UNet of ModelScope's kind is an image UNet too, once its temporal layers are left out.
TensorFile imageLayersOf(TensorFile file) {
    file.rename([](const std::string& name) {
        const bool isTemporal = UNetMotionModel::isMotionKey(name) || name.starts_with("transformer_in.") ||
                                contains(name, ".temp_convs.") || contains(name, ".temp_attentions.");
        return isTemporal ? "" : name;
    });
    return file;
}

UNetMotionConfig chooseSizes(const Config& config, const fs::path& baseFolder,
                             const std::optional<TensorFile>& motion, std::string_view motionKey, Log& log) {
    UNetMotionConfig base = UNetMotionConfig::read(baseFolder);
    if (trainsImages(config)) return base;
    const auto stored =
        config.blame(motionKey, [&] { return motion ? detectMotionModules(*motion) : std::nullopt; });
    return withMotion(std::move(base), config, stored, log);
}

}  // namespace

MotionUnet::Files MotionUnet::open(const Config& config, const fs::path& baseFolder, Log& log) {
    if (trainsImages(config)) {
        for (const char* key : {"model.motion_module", "model.motion_lora"}) {
            if (!config.text(key).empty()) config.reject(key, "has no place when model.train is image");
        }
        if (config.integer("data.frames") != 1)
            config.reject("data.frames", "must be 1 when model.train is image");
    }
    const auto whole = openIfSet(config, "model.unet", log);
    Files files{.image = whole ? imageLayersOf(*whole) : openWeights(baseFolder),
                .imageKey = whole ? "model.unet" : "model.path",
                .motion = openIfSet(config, "model.motion_module", log),
                .motionKey = "model.motion_module"};
    const auto holdsModules = [](const TensorFile& file) {
        return std::ranges::any_of(file.entries(), [](const auto& entry) {
            return UNetMotionModel::isMotionKey(entry.first) && entry.first.ends_with(".ff_norm.weight");
        });
    };
    if (files.motion && !holdsModules(*files.motion)) {
        config.reject(files.motionKey,
                      fmt::format("{} holds no motion modules; if it is a LoRA, give it as model.motion_lora",
                                  files.motion->path().string()));
    }
    if (trainsImages(config) || files.motion) return files;
    if (whole && holdsModules(*whole)) {
        files.motion = whole;
        files.motionKey = files.imageKey;
    } else if (config.integer("model.lora_rank") > 0 || !config.text("model.motion_lora").empty()) {
        config.reject(files.motionKey,
                      "is needed: a motion LoRA changes motion modules that have been trained");
    }
    return files;
}

MotionUnet::MotionUnet(const Config& config, const fs::path& baseFolder, Log& log)
    : MotionUnet(config, baseFolder, open(config, baseFolder, log), log) {}

MotionUnet::MotionUnet(const Config& config, const fs::path& baseFolder, const Files& files, Log& log)
    : sizes_(chooseSizes(config, baseFolder, files.motion, files.motionKey, log)),
      unet_(injectAdapters(parameters_, config, isAttentionProjection, trainedPart(config)), sizes_) {
    config.blame(files.imageKey, [&] {
        parameters_.loader().bindPartial(files.image, UNetMotionModel::isBaseKey,
                                         "the base model's config.json");
    });
    if (files.motion) config.blame(files.motionKey, [&] { bindMotion(parameters_, *files.motion); });
    for (const std::string key : {"model.domain_adapter", "model.motion_lora"}) {
        if (const auto lora = openIfSet(config, key, log))
            config.blame(key, [&] { mergeLora(parameters_, *lora, config.real(key + "_strength")); });
    }
    parameters_.freeze(std::not_fn(trainedPart(config)));
    prepareLoraTraining(config, adapted_, log);
}

}  // namespace reelsmith::animatediff
