#include "trainer/recipes/pose/pipeline.h"

#include "trainer/models/io/pipeline_index.h"
#include "trainer/recipes/pose/checkpoint_files.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::pose {
namespace {

fs::path findUnet(const Config& config, Log& log) {
    fs::path folder =
        basePart(config, "unet", log,
                 config.text("model.checkpoint").empty() ? DownloadFilter() : DownloadFilter::configs());
    expectPlainPipeline(folder.parent_path(), "unet");
    return folder;
}

JsonFile schedulerOf(const Config& config, Log& log) {
    const JsonFile base(basePart(config, "scheduler/scheduler_config.json", log));
    nlohmann::json json = withBetaSettings(base, config, /*hasMotion=*/false).root();
    json["timestep_spacing"] = "linspace";
    return {base.path(), std::move(json)};
}

void expectFit(const DenoiserConfig& sizes, const AutoencoderConfig& vae, const Config& config) {
    if (sizes.main.inChannels != vae.latentChannels || sizes.main.outChannels != vae.latentChannels) {
        throw BadInput("its unet has {} channels in and {} out, and the autoencoder has {}",
                       sizes.main.inChannels, sizes.main.outChannels, vae.latentChannels);
    }
    if (sizes.guider.widths.size() != vae.widths.size())
        config.reject(
            "model.guider_widths",
            fmt::format("must be {} numbers, one for each level of the autoencoder", vae.widths.size()));
    if (!sizes.main.motion) return;
    const int64_t frames = config.integer("data.frames");
    if (frames < 2 || frames > sizes.main.motion->positions)
        config.reject("data.frames", fmt::format("must be from 2 to model.positions ({}) in stage 2",
                                                 sizes.main.motion->positions));
}

}  // namespace

Pipeline::Pipeline(const Config& config, Log& log)
    : unetFolder_(findUnet(config, log)),
      encoders_(config, log),
      denoiser_(DenoiserConfig::from(config, UNetMotionConfig::read(unetFolder_), encoders_.featureWidth()),
                &config),
      sampler_(schedulerOf(config, log)),
      trainable_(denoiser_.networks()) {
    expectFit(denoiser_.sizes(), encoders_.vaeSizes(), config);
    const bool hasLora = config.integer("model.lora_rank") > 0;
    if (denoiser_.sizes().main.motion && !hasLora && config.list("optimizer.train_only").empty()) {
        if (config.text("model.checkpoint").empty())
            config.reject("model.checkpoint",
                          "is empty, but stage 2 trains only motion modules, around the result of stage 1");
        for (const Network& network : trainable_)
            network.parameters->freeze(std::not_fn(UNetMotionModel::isMotionKey));
    }
    bindStartingWeights(denoiser_, unetFolder_, config, log);
    // The main UNet first, as it takes the keys of a LoRA that names no network.
    for (const Network& network : trainable_)
        adapted_.insert(adapted_.begin(), LoraModel{network.name + ".", network.parameters});
    prepareLoraTraining(config, adapted_, log);
    config.blame("preview.steps", [&] { return sampler_.timesteps(config.integer("preview.steps")); });
}

std::vector<Network> Pipeline::networks() {
    std::vector<Network> all = trainable_;
    all.push_back({"vae", &encoders_.vaeParameters(), false});
    all.push_back({"image_encoder", &encoders_.dinoParameters(), false});
    return all;
}

Pipeline::TrainingNoise Pipeline::draw(const Batch& batch, const Config& config) const {
    const Tensor& video = batch.tensors.at("video");
    const auto noise = [&](std::string_view purpose, int64_t frames) {
        return randnPerSample(batch.seeds, purpose,
                              {frames, video.size(2) / reduction(), video.size(3) / reduction(),
                               encoders_.vaeSizes().latentChannels},
                              video.device());
    };

    TrainingNoise draws{.posteriorNoise = noise("posterior", video.size(1)),
                        .referenceNoise = noise("reference posterior", 1),
                        .noise = noise("noise", video.size(1)),

                        .snrGamma = batch.isTraining ? config.real("diffusion.min_snr_gamma") : 0};
    for (const Seed seed : batch.seeds)
        draws.timesteps.push_back((seed / "timestep").randint(sampler_.schedule().length()));
    return draws;
}

Tensor Pipeline::loss(const NamedTensors& tensors, const TrainingNoise& draws) const {
    const NoiseSchedule& schedule = sampler_.schedule();
    const auto [noisy, target] = schedule.addNoise(
        encoders_.latents(tensors.at("video"), draws.posteriorNoise), draws.noise, draws.timesteps);
    const Tensor timesteps = toDevice(at::tensor(draws.timesteps), noisy.device());
    const bool dropped = !tensors.contains("reference");
    const Tensor features = encoders_.features(tensors.at("glimpse").squeeze(1), dropped);
    const Denoiser::ReferenceFeatures appearance =
        dropped ? denoiser_.withoutReference(features)
                : denoiser_.appearance(
                      features, encoders_.latents(tensors.at("reference"), draws.referenceNoise), timesteps);
    const Tensor answer =
        denoiser_(noisy, timesteps, appearance, denoiser_.residuals(tensors.at("controls")));
    return schedule.loss(answer, target, draws.timesteps, draws.snrGamma);
}

}  // namespace reelsmith::pose
