#include "trainer/recipes/pose/frozen_encoders.h"

#include <ATen/core/grad_mode.h>

#include "trainer/dataloader/clip_source.h"
#include "trainer/models/io/model_files.h"
#include "trainer/ops/autocast.h"

namespace reelsmith::pose {
namespace {

/// The VAE's first layers take 1 to 2 kB for each pixel.
int64_t vaeSliceFrames(int64_t pixelsPerFrame) {
    return std::max<int64_t>(1, 2'000'000 / pixelsPerFrame);
}

fs::path vaeFolder(const fs::path& path) {
    return fs::is_directory(path / "vae") ? path / "vae" : path;
}

}  // namespace

AutoencoderConfig readVaeConfig(const fs::path& path) {
    const fs::path folder = vaeFolder(path);
    const auto className = JsonFile(folder / "config.json").get<std::string>("_class_name", "");
    return AutoencoderConfig::readAs(folder, className == "AutoencoderKLTemporalDecoder");
}

FrozenEncoders::FrozenEncoders(const Config& config, const ModelSources& sources, Log& log) {
    for (ParameterSet* network : {&vaeParameters_, &imageEncoderParameters_})
        network->autocastPolicy = AutocastPolicy::Never;
    config.blame(sources.vae.key, [&] {
        const fs::path folder = vaeFolder(resolvePart(config, sources.vae, log));
        vaeConfig_ = readVaeConfig(folder);
        const Weights w(vaeParameters_);
        vae_ = std::make_unique<AutoencoderKL>(w, vaeConfig_);
        if (vaeConfig_.temporalDecoder)
            temporalDecoder_ = std::make_unique<TemporalDecoder>(w / "decoder", vaeConfig_);
        vaeParameters_.loader().bind(AutoencoderKL::openWeights(folder));
    });
    config.blame(sources.imageEncoder.key, [&] {
        const fs::path folder = sources.imageEncoder.resolve(log);
        const Dinov2Config dino = Dinov2Config::read(folder);
        for (const char* key : {"data.encoder_width", "data.encoder_height"}) {
            if (config.integer(key) < dino.patch)
                config.reject(key, fmt::format("must be at least a patch, which is {}", dino.patch));
        }
        imageEmbedDim_ = dino.width;
        imageEncoder_ = std::make_unique<Dinov2Model>(Weights(imageEncoderParameters_), dino);
        if (!sources.randomImageEncoder) imageEncoderParameters_.loader().bind(openWeights(folder));
    });
}

Tensor FrozenEncoders::encodeLatents(const Tensor& bytes, const Tensor& noise) const {
    const at::NoGradGuard noGrad;
    const Autocast fp32(bytes.device().type(), at::kFloat);
    std::vector<Tensor> slices = bytes.flatten(0, 1).split(vaeSliceFrames(bytes.size(2) * bytes.size(3)));
    for (int64_t first = 0; Tensor& slice : slices) {
        const DiagonalGaussianDistribution posterior = vae_->encode(toPixels(slice));
        slice = noise.defined() ? posterior.sample(noise.flatten(0, 1).narrow(0, first, slice.size(0)))
                                : posterior.mean;
        first += slice.size(0);
    }
    return at::cat(slices).unflatten(0, {bytes.size(0), -1}) * vaeConfig_.scalingFactor;
}

Tensor FrozenEncoders::decodeLatents(const Tensor& latents) const {
    const Tensor unscaled = latents / vaeConfig_.scalingFactor;
    if (temporalDecoder_) {
        const Autocast fp32(latents.device().type(), at::kFloat);  // it overflows fp16
        return (*temporalDecoder_)(unscaled.unsqueeze(0))[0];
    }
    const int64_t scale = vaeConfig_.reduction();
    std::vector<Tensor> slices =
        unscaled.split(vaeSliceFrames(latents.size(1) * latents.size(2) * scale * scale));
    for (Tensor& slice : slices) slice = vae_->decode(slice);
    return at::cat(slices);
}

Tensor FrozenEncoders::encodeImage(const Tensor& bytes, bool blank) const {
    const at::NoGradGuard noGrad;
    const Autocast fp32(bytes.device().type(), at::kFloat);
    return (*imageEncoder_)(blank ? at::zeros(bytes.sizes(), at::device(bytes.device()))
                                  : Dinov2Model::normalize(bytes));
}

}  // namespace reelsmith::pose
