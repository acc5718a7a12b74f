#include "trainer/recipes/outpaint/pipeline.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/outpaint/pretrained_weights.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::outpaint {
namespace {

/// Trailing spacing starts at the last timestep, the only one of pure noise. Upstream's leading skips it.
JsonFile schedulerConfig(const PipelineFolder& folder, const Config& config) {
    const JsonFile file = withBetaSettings(folder.schedulerConfig(), config, /*hasMotion=*/true);
    nlohmann::json json = file.root();
    json["timestep_spacing"] = config.flag("sample.upstream_positions") ? "leading" : "trailing";
    json["steps_offset"] = 1;
    return {file.path(), std::move(json)};
}

}  // namespace

WindowInputs WindowInputs::cat(std::span<const WindowInputs> batches) {
    const auto catField = [&](const auto& field) {
        std::vector<Tensor> tensors;
        for (const WindowInputs& batch : batches) tensors.push_back(field(batch));
        return tensors[0].defined() ? at::cat(tensors) : Tensor();
    };
    using Conditions = OutpaintUNet::Conditions;
    WindowInputs all{.negativePromptEmbeds = catField(std::mem_fn(&WindowInputs::negativePromptEmbeds)),
                     .unconditionalAnchor = catField(std::mem_fn(&WindowInputs::unconditionalAnchor))};
    for (const auto member : {&Conditions::unknown, &Conditions::masked, &Conditions::text,
                              &Conditions::stride, &Conditions::position, &Conditions::anchor})
        all.conditions.*member =
            catField([&](const WindowInputs& batch) { return batch.conditions.*member; });
    return all;
}

Pipeline::Pipeline(const Config& config, const ModelSources& sources, Log& log)
    : folder_(sources.base.resolve(log)),
      base_(folder_, schedulerConfig(folder_, config)),
      sampling_(DdimOptions::from(config, base_.scheduler())),
      anchorGuidanceScale_(config.real("sample.anchor_guidance")),
      lora_(LoraOptions::from(config)) {
    const PretrainedWeights pretrained(config, sources, folder_.path() / "unet", log);
    unetConfig_ = pretrained.unetConfig();
    base_.checkCompatible(unetConfig_);

    OutpaintOptions options{.anchor = std::nullopt, .strideEmbedding = config.flag("model.stride_embedding")};
    if (sources.anchorEncoder) {
        anchorEncoder_.emplace(config, *sources.anchorEncoder, sources.randomAnchorEncoder, log);
        options.anchor = AnchorOptions{.channels = anchorEncoder_->channels(),
                                       .tokens = config.integer("anchor.tokens"),
                                       .layers = config.integer("anchor.layers"),
                                       .headSize = config.integer("anchor.head_size")};
    } else if (anchorGuidanceScale_ != 1) {
        config.reject("sample.anchor_guidance", "needs anchor.enabled");
    }
    unet_.emplace(configureLora(unetParameters_, lora_, isAttentionProjection), unetConfig_, options);
    pretrained.bind(unetParameters_);
    prepareLoraTraining(config, lora_, loraModels_, log);
    base_.vaeParameters().loader().bind(folder_.vaeWeights());
    base_.textEncoderParameters().loader().bind(folder_.textWeights());
}

std::vector<Network> Pipeline::networks() {
    std::vector<Network> all{{"unet", &unetParameters_, true},
                             {"text_encoder", &base_.textEncoderParameters(), false},
                             {"vae", &base_.vaeParameters(), false}};
    if (anchorEncoder_) all.push_back({"anchor_encoder", &anchorEncoder_->parameters(), false});
    return all;
}

int64_t Pipeline::vaeSliceFrames(int64_t height, int64_t width) {
    return std::clamp<int64_t>(int64_t{8} * 512 * 512 / (height * width), 1, 16);
}

DiagonalGaussianDistribution Pipeline::encode(const Tensor& pixels) const {
    const at::NoGradGuard noGrad;
    std::vector<Tensor> means;
    std::vector<Tensor> logVariances;
    for (const Tensor& frames : pixels.flatten(0, 1).split(vaeSliceFrames(pixels.size(2), pixels.size(3)))) {
        const DiagonalGaussianDistribution posterior = base_.encode(frames);
        means.push_back(posterior.mean);
        logVariances.push_back(posterior.logvar);
    }
    const auto toClips = [&](const std::vector<Tensor>& slices) {
        return at::cat(slices).unflatten(0, {pixels.size(0), -1});
    };
    return {toClips(means), toClips(logVariances)};
}

Tensor Pipeline::decode(const Tensor& latents) const {
    const int64_t scale = base_.vaeScaleFactor();
    std::vector<Tensor> slices =
        latents.split(vaeSliceFrames(latents.size(1) * scale, latents.size(2) * scale));
    for (Tensor& slice : slices) slice = base_.decode(slice).to(at::kFloat);
    return at::cat(slices);
}

// Each latent takes its top left pixel, as nearest-neighbour resizing does.
Tensor Pipeline::latentMask(const Tensor& known) const {
    const int64_t scale = base_.vaeScaleFactor();
    return 1 - known.slice(1, 0, {}, scale).slice(2, 0, {}, scale).to(at::kFloat);
}

Tensor Pipeline::loss(const NamedTensors& batch, const TrainingNoise& noise,
                      const ConditionNoise& conditionNoise) const {
    const Tensor& known = batch.at("known");
    DiagonalGaussianDistribution posterior;
    DiagonalGaussianDistribution maskedPosterior;
    {  // frees the pixels before the UNet runs
        const Tensor pixels = toPixels(batch.at("video"));
        posterior = encode(pixels);
        maskedPosterior = encode(pixels * known.unsqueeze(1));
    }
    OutpaintUNet::Conditions conditions{
        .unknown = latentMask(known),
        .masked = maskedPosterior.sample(conditionNoise.maskedPosteriorNoise) * base_.latentScalingFactor(),
        .text = batch.at(textEmbeddingName),
        .stride = batch.at("stride"),
        .position = batch.at("position")};
    if (anchorEncoder_) {  // dropped anchors are encoded too, so that all ranks run the same blocks
        const Tensor features = (*anchorEncoder_)(batch.at("anchor"), batch.at("anchor_inside"));
        conditions.anchor =
            unet_->encodeAnchor(features.mul_(conditionNoise.keepsAnchor.view({-1, 1, 1, 1, 1})));
    }
    const auto unet = [&](const Tensor& sample, const Tensor& timesteps,
                          const Tensor& /*encoderHiddenStates*/) {
        return (*unet_)(sample, timesteps, conditions);
    };
    return base_.loss(unet, posterior.mean, posterior.stddev(), conditions.text, noise);
}

void Pipeline::setAnchor(WindowInputs& inputs, const Tensor& features) const {
    inputs.conditions.anchor = unet_->encodeAnchor(features);
    if (anchorGuidanceScale_ != 1) inputs.unconditionalAnchor = unet_->encodeAnchor(at::zeros_like(features));
}

// The branches are (prompt, anchor), (negative prompt, anchor) and (negative prompt, no anchor).
Tensor Pipeline::predict(const Tensor& latents, int64_t timestep, const WindowInputs& inputs) const {
    std::vector<WindowInputs> branches{inputs};
    if (sampling_.guidanceScale != 1 || anchorGuidanceScale_ != 1)
        branches.emplace_back(inputs).conditions.text = inputs.negativePromptEmbeds;
    if (anchorGuidanceScale_ != 1)
        branches.emplace_back(branches.back()).conditions.anchor = inputs.unconditionalAnchor;

    const int64_t count = std::ssize(branches);
    const Tensor timesteps =
        at::full({count * latents.size(0)}, timestep, at::dtype(at::kLong).device(latents.device()));
    const auto preds =
        (*unet_)(latents.repeat({count, 1, 1, 1, 1}), timesteps, WindowInputs::cat(branches).conditions)
            .to(at::kFloat)
            .chunk(count);
    Tensor modelPred = preds[0];
    if (count > 1) modelPred = modelPred + (sampling_.guidanceScale - 1) * (preds[0] - preds[1]);
    if (count > 2) modelPred = modelPred + (anchorGuidanceScale_ - 1) * (preds[1] - preds[2]);
    return modelPred;
}

Tensor Pipeline::denoise(const SamplingNoise& noise, const DdimScheduler::Predict& predictAt) const {
    return base_.scheduler().sample(noise.initialLatents(), sampling_.numInferenceSteps, sampling_.eta,
                                    predictAt, noise);
}

void Pipeline::save(const fs::path& folder, at::ScalarType type) const {
    if (lora_.exportsAdapters()) return saveLoraWeights(folder, lora_, loraModels_, type);
    writeWeights(folder / "outpaint.safetensors", stateDict(unetParameters_, type),
                 motionMetadata(unetConfig_));
    if (anchorEncoder_) anchorEncoder_->save(folder / "anchor_encoder.safetensors", type);
}

}  // namespace reelsmith::outpaint
