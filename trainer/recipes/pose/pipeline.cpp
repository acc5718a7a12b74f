#include "trainer/recipes/pose/pipeline.h"

#include "trainer/diffusion/scheduler_config.h"
#include "trainer/models/io/pipeline_index.h"
#include "trainer/recipes/pose/checkpoint_files.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::pose {
namespace {

fs::path findUnet(const Config& config, const ModelSource& source, Log& log) {
    fs::path folder = resolvePart(config, source, log);
    expectPlainPipeline(folder.parent_path(), "unet");
    return folder;
}

JsonFile schedulerConfig(const Config& config, const ModelSource& source, Log& log) {
    const JsonFile base(resolvePart(config, source, log));
    nlohmann::json json = withBetaSettings(base, config, /*hasMotion=*/false).root();
    json["timestep_spacing"] = "linspace";
    return {base.path(), std::move(json)};
}

void checkCompatible(const DenoiserConfig& denoiser, const AutoencoderConfig& vae, const Config& config) {
    const UNetMotionConfig& unet = denoiser.unetMain;
    if (unet.inChannels != vae.latentChannels || unet.outChannels != vae.latentChannels) {
        throw BadInput("its unet has {} channels in and {} out, and the autoencoder has {}", unet.inChannels,
                       unet.outChannels, vae.latentChannels);
    }
    if (denoiser.poseGuider.widths.size() != vae.widths.size())
        config.reject(
            "model.guider_widths",
            fmt::format("must be {} numbers, one for each level of the autoencoder", vae.widths.size()));
    if (!unet.motion) return;
    const int64_t frames = config.integer("data.frames");
    if (frames < 2 || frames > unet.motion->positions)
        config.reject("data.frames", fmt::format("must be from 2 to model.positions ({}) in stage 2",
                                                 unet.motion->positions));
}

}  // namespace

Pipeline::Pipeline(const Config& config, const ModelSources& sources, Log& log)
    : lora_(LoraOptions::from(config)),
      unetFolder_(findUnet(config, sources.unet, log)),
      encoders_(config, sources, log),
      denoiser_(DenoiserConfig::from(config, UNetMotionConfig::read(unetFolder_), encoders_.imageEmbedDim()),
                lora_),
      scheduler_(schedulerConfig(config, sources.scheduler, log)),
      trainable_(denoiser_.networks()) {
    checkCompatible(denoiser_.config(), encoders_.vaeConfig(), config);
    if (denoiser_.config().hasMotion() && !lora_.isEnabled() && config.list("optimizer.train_only").empty()) {
        if (!sources.checkpoint.isSet())
            config.reject(sources.checkpoint.key,
                          "is empty, but stage 2 trains only motion modules, around the result of stage 1");
        for (const Network& network : trainable_)
            network.parameters->freeze(std::not_fn(UNetMotionModel::isMotionKey));
    }
    bindPretrainedWeights(denoiser_, unetFolder_, sources, config, log);
    // In reverse, so that the main UNet is first and takes the keys of a LoRA that name no network.
    for (const Network& network : trainable_)
        loraModels_.insert(loraModels_.begin(), LoraModel{network.name + ".", network.parameters});
    prepareLoraTraining(config, lora_, loraModels_, log);
}

std::vector<Network> Pipeline::networks() {
    std::vector<Network> all = trainable_;
    all.push_back({"vae", &encoders_.vaeParameters(), false});
    all.push_back({"image_encoder", &encoders_.imageEncoderParameters(), false});
    return all;
}

Tensor Pipeline::loss(const NamedTensors& batch, const TrainingNoise& noise,
                      const Tensor& referenceNoise) const {
    const NoiseSchedule& schedule = scheduler_.schedule();
    const auto [noisyLatents, target] = schedule.addNoise(
        encoders_.encodeLatents(batch.at("video"), noise.posteriorNoise), noise.noise, noise.timesteps);
    const Tensor timesteps = toDevice(at::tensor(noise.timesteps), noisyLatents.device());
    const bool dropsReference = !batch.contains("reference");
    const Tensor imageEmbeds = encoders_.encodeImage(batch.at("encoder_image").squeeze(1), dropsReference);
    const Denoiser::ReferenceFeatures reference =
        dropsReference
            ? denoiser_.withoutReference(imageEmbeds)
            : denoiser_.encodeReference(
                  imageEmbeds, encoders_.encodeLatents(batch.at("reference"), referenceNoise), timesteps);
    const Tensor modelPred =
        denoiser_(noisyLatents, timesteps, reference, denoiser_.poseResiduals(batch.at("controls")));
    return schedule.loss(modelPred, target, noise.timesteps, noise.snrGamma);
}

}  // namespace reelsmith::pose
