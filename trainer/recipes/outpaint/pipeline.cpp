#include "trainer/recipes/outpaint/pipeline.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::outpaint {
namespace {

/// Sampling starts at the last timestep, the only one of pure noise. Upstream's spacing passes it by.
JsonFile schedulerOf(const PipelineFolder& folder, const Config& config) {
    const JsonFile file = withBetaSettings(folder.scheduler(), config, /*hasMotion=*/true);
    nlohmann::json json = file.root();
    json["timestep_spacing"] = config.flag("sample.upstream_positions") ? "leading" : "trailing";
    json["steps_offset"] = 1;
    return {file.path(), std::move(json)};
}

}  // namespace

Pipeline::Pipeline(const Config& config, Log& log)
    : sampling_(SamplingOptions::from(config)),
      anchorGuidance_(config.real("sample.anchor_guidance")),
      folder_(resolveModelPath(config.text("model.path"), log,
                               PipelineFolder::wanted(config.text("model.checkpoint").empty()))),
      diffusion_(folder_, schedulerOf(folder_, config)) {
    const PretrainedWeights start(config, folder_.path() / "unet", log);
    unetConfig_ = start.unetConfig();
    diffusion_.expectFit(unetConfig_);
    diffusion_.expectPreviewSteps(config);

    OutpaintOptions options{.anchor = std::nullopt, .strideEmbedding = config.flag("model.stride_embedding")};
    if (config.flag("anchor.enabled")) {
        options.anchor = AnchorOptions{.channels = anchorEncoder_.emplace(config, log).channels(),
                                       .tokens = config.integer("anchor.tokens"),
                                       .layers = config.integer("anchor.layers"),
                                       .headSize = config.integer("anchor.head_size")};
    } else if (anchorGuidance_ != 1) {
        config.reject("sample.anchor_guidance", "needs anchor.enabled");
    }
    unet_.emplace(injectAdapters(unetParameters_, config, isAttentionProjection), unetConfig_, options);
    start.bind(unetParameters_);
    prepareLoraTraining(config, adapted_, log);
    diffusion_.vaeParameters().loader().bind(folder_.vaeWeights());
    diffusion_.textParameters().loader().bind(folder_.textWeights());
}

std::vector<Network> Pipeline::networks() {
    std::vector<Network> all{{"unet", &unetParameters_, true},
                             {"text_encoder", &diffusion_.textParameters(), false},
                             {"vae", &diffusion_.vaeParameters(), false}};
    if (anchorEncoder_) all.push_back({"anchor_encoder", &anchorEncoder_->parameters(), false});
    return all;
}

int64_t Pipeline::framesAtOnce(int64_t height, int64_t width) {
    return std::clamp<int64_t>(int64_t{8} * 512 * 512 / (height * width), 1, 16);
}

DiagonalGaussianDistribution Pipeline::encode(const Tensor& pixels) const {
    const at::NoGradGuard noGrad;
    std::vector<Tensor> means;
    std::vector<Tensor> logVariances;
    for (const Tensor& frames : pixels.flatten(0, 1).split(framesAtOnce(pixels.size(2), pixels.size(3)))) {
        const DiagonalGaussianDistribution part = diffusion_.encode(frames);
        means.push_back(part.mean);
        logVariances.push_back(part.logvar);
    }
    const auto asClips = [&](const std::vector<Tensor>& parts) {
        return at::cat(parts).unflatten(0, {pixels.size(0), -1});
    };
    return {asClips(means), asClips(logVariances)};
}

Tensor Pipeline::decode(const Tensor& latents) const {
    const int64_t reduction = diffusion_.reduction();
    std::vector<Tensor> parts =
        latents.split(framesAtOnce(latents.size(1) * reduction, latents.size(2) * reduction));
    for (Tensor& part : parts) part = diffusion_.decode(part).to(at::kFloat);
    return at::cat(parts);
}

// Each latent takes its top left pixel, as nearest-neighbour resizing does.
Tensor Pipeline::unknownLatents(const Tensor& known) const {
    const int64_t step = diffusion_.reduction();
    return 1 - known.slice(1, 0, {}, step).slice(2, 0, {}, step).to(at::kFloat);
}

Tensor Pipeline::loss(const NamedTensors& batch, const TrainingNoise& draws, const Chances& chances) const {
    const Tensor& known = batch.at("known");
    DiagonalGaussianDistribution whole;
    DiagonalGaussianDistribution masked;
    {
        const Tensor pixels = toPixels(batch.at("video"));
        whole = encode(pixels);
        masked = encode(pixels * known.unsqueeze(1));
    }
    OutpaintUNet::Conditions conditions{
        .unknown = unknownLatents(known),
        .masked = masked.sample(chances.maskedNoise) * diffusion_.scalingFactor(),
        .text = batch.at(textEmbeddingName),
        .stride = batch.at("stride"),
        .position = batch.at("position")};
    if (anchorEncoder_) {  // dropped anchors are encoded too, so that all ranks run the same blocks
        const Tensor features = (*anchorEncoder_)(batch.at("anchor"), batch.at("anchor_inside"));
        conditions.anchor = unet_->encodeAnchor(features.mul_(chances.keepsAnchor.view({-1, 1, 1, 1, 1})));
    }
    const auto denoiser = [&](const Tensor& noisy, const Tensor& timesteps, const Tensor& /*text*/) {
        return (*unet_)(noisy, timesteps, conditions);
    };
    return diffusion_.loss(denoiser, whole.mean, whole.stddev(), conditions.text, draws);
}

Pipeline::WindowInputs Pipeline::WindowInputs::joined(std::span<const WindowInputs> parts) {
    const auto join = [&](const auto& field) {
        std::vector<Tensor> rows;
        for (const WindowInputs& part : parts) rows.push_back(field(part));
        return rows[0].defined() ? at::cat(rows) : Tensor();
    };
    using Conditions = OutpaintUNet::Conditions;
    WindowInputs all{.negative = join(std::mem_fn(&WindowInputs::negative)),
                     .blankAnchor = join(std::mem_fn(&WindowInputs::blankAnchor))};
    for (const auto member : {&Conditions::unknown, &Conditions::masked, &Conditions::text,
                              &Conditions::stride, &Conditions::position, &Conditions::anchor})
        all.conditions.*member = join([&](const WindowInputs& part) { return part.conditions.*member; });
    return all;
}

void Pipeline::describeAnchor(WindowInputs& windows, const Tensor& features) const {
    windows.conditions.anchor = unet_->encodeAnchor(features);
    if (anchorGuidance_ != 1) windows.blankAnchor = unet_->encodeAnchor(at::zeros_like(features));
}

// Each guidance adds a branch. Both are measured from the branch with the anchor and the negative prompt.
Tensor Pipeline::predict(const Tensor& noisy, int64_t timestep, const WindowInputs& windows) const {
    std::vector<WindowInputs> branches{windows};
    if (sampling_.guidance != 1 || anchorGuidance_ != 1)
        branches.emplace_back(windows).conditions.text = windows.negative;
    if (anchorGuidance_ != 1) branches.emplace_back(branches.back()).conditions.anchor = windows.blankAnchor;

    const int64_t count = std::ssize(branches);
    const Tensor timesteps =
        at::full({count * noisy.size(0)}, timestep, at::dtype(at::kLong).device(noisy.device()));
    const auto answers =
        (*unet_)(noisy.repeat({count, 1, 1, 1, 1}), timesteps, WindowInputs::joined(branches).conditions)
            .to(at::kFloat)
            .chunk(count);
    Tensor answer = answers[0];
    if (count > 1) answer = answer + (sampling_.guidance - 1) * (answers[0] - answers[1]);
    if (count > 2) answer = answer + (anchorGuidance_ - 1) * (answers[1] - answers[2]);
    return answer;
}

Tensor Pipeline::sample(const std::vector<Seed>& seeds, const Shape& row, Device device,
                        const DdimScheduler::Denoiser& denoiser) const {
    const auto fresh = [&](int64_t timestep) {
        return randnPerSample(seeds, std::to_string(timestep), row, device);
    };
    return diffusion_.sampler().sample(randnPerSample(seeds, "start", row, device), sampling_.steps,
                                       sampling_.eta, denoiser, fresh);
}

void Pipeline::write(const fs::path& folder, at::ScalarType type) const {
    writeWeights(folder / "outpaint.safetensors", stateDict(unetParameters_, type),
                 motionMetadata(unetConfig_));
    if (anchorEncoder_) anchorEncoder_->write(folder / "anchor_encoder.safetensors", type);
}

}  // namespace reelsmith::outpaint
