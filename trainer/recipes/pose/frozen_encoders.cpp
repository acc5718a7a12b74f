#include "trainer/recipes/pose/frozen_encoders.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataloader/clip_source.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/ops/autocast.h"

namespace reelsmith::pose {
namespace {

/// The autoencoder's first layers hold a kilobyte or two for each pixel.
int64_t framesAtOnce(int64_t pixelsInFrame) {
    return std::max<int64_t>(1, 2'000'000 / pixelsInFrame);
}

fs::path vaeIn(const fs::path& place) {
    return fs::is_directory(place / "vae") ? place / "vae" : place;
}

fs::path findVae(const Config& config, Log& log) {
    if (config.text("model.vae").empty()) return basePart(config, "vae", log);
    return vaeIn(resolveModelPath(config.text("model.vae"), log, DownloadFilter::part("vae")));
}

}  // namespace

fs::path basePart(const Config& config, const std::string& part, Log& log, const DownloadFilter& wanted) {
    const fs::path place =
        resolveModelPath((fs::path(config.text("model.path")) / part).string(), log, wanted);
    if (!fs::exists(place))
        config.reject("model.path", fmt::format("{} is not a diffusers model folder: it has no {}",
                                                config.text("model.path"), part));
    return place;
}

AutoencoderConfig readVaeConfig(const fs::path& place) {
    const fs::path folder = vaeIn(place);
    const auto className = JsonFile(folder / "config.json").get<std::string>("_class_name", "");
    return AutoencoderConfig::readAs(folder, className == "AutoencoderKLTemporalDecoder");
}

FrozenEncoders::FrozenEncoders(const Config& config, Log& log) {
    for (ParameterSet* network : {&vaeParameters_, &dinoParameters_})
        network->autocastPolicy = AutocastPolicy::Never;
    config.blame(config.text("model.vae").empty() ? "model.path" : "model.vae", [&] {
        const fs::path folder = findVae(config, log);
        vaeSizes_ = readVaeConfig(folder);
        const Weights w(vaeParameters_);
        vae_ = std::make_unique<AutoencoderKL>(w, vaeSizes_);
        if (vaeSizes_.temporalDecoder)
            temporalDecoder_ = std::make_unique<TemporalDecoder>(w / "decoder", vaeSizes_);
        vaeParameters_.loader().bind(AutoencoderKL::openWeights(folder));
    });
    config.blame("model.image_encoder", [&] {
        const fs::path folder = resolveModelPath(
            config.text("model.image_encoder"), log,
            config.flag("model.random_encoder") ? DownloadFilter::configs() : DownloadFilter());
        const Dinov2Config sizes = Dinov2Config::read(folder);
        for (const char* key : {"data.encoder_width", "data.encoder_height"}) {
            if (config.integer(key) < sizes.patch)
                config.reject(key, fmt::format("must be at least a patch, which is {}", sizes.patch));
        }
        featureWidth_ = sizes.width;
        dino_ = std::make_unique<Dinov2Model>(Weights(dinoParameters_), sizes);
        if (!config.flag("model.random_encoder")) dinoParameters_.loader().bind(openWeights(folder));
    });
}

Tensor FrozenEncoders::latents(const Tensor& bytes, const Tensor& noise) const {
    const at::NoGradGuard noGrad;
    const Autocast exact(bytes.device().type(), at::kFloat);
    std::vector<Tensor> parts = bytes.flatten(0, 1).split(framesAtOnce(bytes.size(2) * bytes.size(3)));
    for (int64_t first = 0; Tensor& part : parts) {
        const DiagonalGaussianDistribution posterior = vae_->encode(toPixels(part));
        part = noise.defined() ? posterior.sample(noise.flatten(0, 1).narrow(0, first, part.size(0)))
                               : posterior.mean;
        first += part.size(0);
    }
    return at::cat(parts).unflatten(0, {bytes.size(0), -1}) * vaeSizes_.scalingFactor;
}

Tensor FrozenEncoders::decode(const Tensor& latents) const {
    const Tensor unscaled = latents / vaeSizes_.scalingFactor;
    if (temporalDecoder_) {
        const Autocast exact(latents.device().type(), at::kFloat);  // it overflows fp16
        return (*temporalDecoder_)(unscaled.unsqueeze(0))[0];
    }
    const int64_t reduction = vaeSizes_.reduction();
    std::vector<Tensor> parts =
        unscaled.split(framesAtOnce(latents.size(1) * latents.size(2) * reduction * reduction));
    for (Tensor& part : parts) part = vae_->decode(part);
    return at::cat(parts);
}

Tensor FrozenEncoders::features(const Tensor& bytes, bool blank) const {
    const at::NoGradGuard noGrad;
    const Autocast exact(bytes.device().type(), at::kFloat);
    return (*dino_)(blank ? at::zeros(bytes.sizes(), at::device(bytes.device()))
                          : Dinov2Model::normalize(bytes));
}

}  // namespace reelsmith::pose
