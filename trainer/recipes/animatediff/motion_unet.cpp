#include "trainer/recipes/animatediff/motion_unet.h"

#include "trainer/models/io/model_files.h"
#include "trainer/recipes/animatediff/variant.h"
#include "trainer/recipes/common/lora/header_alpha.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith::animatediff {
namespace {

NameFilter trainedNames(TrainedLayers trained) {
    return [trained](const std::string& name) {
        return trained != TrainedLayers::Motion || UNetMotionModel::isMotionKey(name);
    };
}

std::optional<TensorFile> openIfSet(const Config& config, const ModelSource& source, Log& log) {
    if (!source.isSet()) return std::nullopt;
    return config.blame(source.key, [&] { return openMotionWeights(source.resolve(log)); });
}

/// Drops the temporal layers. That makes an image UNet of ModelScope's text-to-video UNet too.
TensorFile imageLayersOf(TensorFile file) {
    file.rename([](const std::string& name) {
        const auto contains = [&](std::string_view part) { return name.find(part) != std::string::npos; };
        const bool isTemporal = UNetMotionModel::isMotionKey(name) || name.starts_with("transformer_in.") ||
                                contains(".temp_convs.") || contains(".temp_attentions.");
        return isTemporal ? "" : name;
    });
    return file;
}

bool hasMotionModules(const TensorFile& file) {
    return std::ranges::any_of(file.entries(), [](const auto& entry) {
        return UNetMotionModel::isMotionKey(entry.first) && entry.first.ends_with(".ff_norm.weight");
    });
}

UNetMotionConfig resolveUnetConfig(const Config& config, TrainedLayers trained, const fs::path& baseFolder,
                                   const std::optional<TensorFile>& motion, std::string_view motionKey,
                                   Log& log) {
    UNetMotionConfig base = UNetMotionConfig::read(baseFolder);
    if (trained == TrainedLayers::Image) return base;
    const auto stored =
        config.blame(motionKey, [&] { return motion ? detectMotionModules(*motion) : std::nullopt; });
    return withMotion(std::move(base), config, stored, log);
}

}  // namespace

MotionUnetOptions MotionUnetOptions::from(const Config& config) {
    MotionUnetOptions options{.sources = ModelSources::from(config),
                              .domainAdapterScale = config.real("model.domain_adapter_strength"),
                              .motionLoraScale = config.real("model.motion_lora_strength"),
                              .lora = LoraOptions::from(config)};
    const std::string& trained = config.text("model.train");
    if (trained == "all") options.trained = TrainedLayers::All;
    if (trained != "image") return options;

    options.trained = TrainedLayers::Image;
    for (const ModelSource& source : {options.sources.motionModule, options.sources.motionLora}) {
        if (source.isSet()) config.reject(source.key, "has no place when model.train is image");
    }
    if (config.integer("data.frames") != 1)
        config.reject("data.frames", "must be 1 when model.train is image");
    return options;
}

MotionUnet::Files MotionUnet::openFiles(const Config& config, const MotionUnetOptions& options,
                                        const fs::path& baseFolder, Log& log) {
    const ModelSources& sources = options.sources;
    const auto unet = openIfSet(config, sources.unet, log);
    Files files{.image = unet ? imageLayersOf(*unet) : openWeights(baseFolder),
                .imageKey = unet ? sources.unet.key : sources.base.key,
                .motion = openIfSet(config, sources.motionModule, log),
                .motionKey = sources.motionModule.key};
    if (files.motion && !hasMotionModules(*files.motion)) {
        config.reject(files.motionKey,
                      fmt::format("{} holds no motion modules; if it is a LoRA, give it as model.motion_lora",
                                  files.motion->path().string()));
    }
    if (options.trained == TrainedLayers::Image || files.motion) return files;
    if (unet && hasMotionModules(*unet)) {
        files.motion = unet;
        files.motionKey = files.imageKey;
    } else if (options.lora.isEnabled() || sources.motionLora.isSet()) {
        config.reject(files.motionKey,
                      "is needed: a motion LoRA changes motion modules that have been trained");
    }
    return files;
}

MotionUnet::MotionUnet(const Config& config, const fs::path& baseFolder, Log& log)
    : MotionUnet(config, MotionUnetOptions::from(config), baseFolder, log) {}

MotionUnet::MotionUnet(const Config& config, const MotionUnetOptions& options, const fs::path& baseFolder,
                       Log& log)
    : MotionUnet(config, options, baseFolder, openFiles(config, options, baseFolder, log), log) {}

MotionUnet::MotionUnet(const Config& config, MotionUnetOptions options, const fs::path& baseFolder,
                       const Files& files, Log& log)
    : options_(std::move(options)),
      unetConfig_(
          resolveUnetConfig(config, options_.trained, baseFolder, files.motion, files.motionKey, log)),
      unet_(configureLora(parameters_, options_.lora, isAttentionProjection, trainedNames(options_.trained)),
            unetConfig_) {
    config.blame(files.imageKey, [&] {
        parameters_.loader().bindPartial(files.image, UNetMotionModel::isBaseKey,
                                         "the base model's config.json");
    });
    if (files.motion) config.blame(files.motionKey, [&] { bindMotion(parameters_, *files.motion); });
    const auto fuseLora = [&](const ModelSource& source, double scale) {
        const auto lora = openIfSet(config, source, log);
        if (!lora) return;
        HeaderAlpha header(config, *lora, loraModel_, HeaderAlpha::Use::Merge, log);
        config.blame(source.key, [&] {
            mergeLora(parameters_, *lora, scale, std::bind_front(&HeaderAlpha::scale, &header));
        });
    };
    fuseLora(options_.sources.domainAdapter, options_.domainAdapterScale);
    fuseLora(options_.sources.motionLora, options_.motionLoraScale);
    parameters_.freeze(std::not_fn(trainedNames(options_.trained)));
    prepareLoraTraining(config, options_.lora, {loraModel_}, log);
}

}  // namespace reelsmith::animatediff
