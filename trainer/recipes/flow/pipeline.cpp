#include "trainer/recipes/flow/pipeline.h"

#include "trainer/recipes/catalog/requirements.h"
#include "trainer/recipes/common/video/lora.h"

namespace reelsmith::flow {

Tensor withCleanFrames(const Tensor& latents, const Conditioning& conditioning) {
    const int64_t count = conditioning.cleanFrameCount();
    return count == 0 ? latents : at::cat({conditioning.cleanFrames, latents.slice(1, count)}, 1);
}

Tensor Denoiser::operator()(const Tensor& noisy, const Tensor& timesteps,
                            const Conditioning& conditioning) const {
    if (conditioning.cleanFrameCount() == 0) return (*transformer)(noisy, timesteps, conditioning);
    const Tensor byFrame = timesteps.unsqueeze(1).repeat({1, noisy.size(1)});
    byFrame.slice(1, 0, conditioning.cleanFrameCount()).zero_();
    return (*transformer)(withCleanFrames(noisy, conditioning), byFrame, conditioning);
}

Pipeline::Pipeline(const Config& config, const VideoComponents& components, const LoraOptions& lora)
    : model(components.model()),
      vae(components.openVae()),
      textEncoder(components.openTextEncoder()),
      imageEncoders(components.openImageEncoders(*vae)) {
    const std::string& experts = config.text("model.experts");
    const auto* boundary = std::get_if<double>(&config.value("model.boundary"));
    for (const DenoiserSpec& spec : model->denoisers()) {
        const SigmaRange sigmas = denoisers.empty()
                                      ? SigmaRange{boundary != nullptr ? *boundary : spec.minSigma, 1}
                                      : SigmaRange{spec.minSigma, denoisers.back().sigmas.min};
        Denoiser& denoiser =
            denoisers.emplace_back(spec, sigmas, experts == "both" || experts == spec.expert);
        denoiser.transformer = model->makeTransformer(
            denoiser.trains ? injectTransformerAdapters(denoiser.parameters, lora, model->family())
                            : Weights(denoiser.parameters));
    }
}

std::vector<const Denoiser*> Pipeline::trainedDenoisers() const {
    std::vector<const Denoiser*> trained;
    for (const Denoiser& denoiser : denoisers) {
        if (denoiser.trains) trained.push_back(&denoiser);
    }
    return trained;
}

const Denoiser& Pipeline::denoiserAt(double sigma) const {
    for (const Denoiser& denoiser : denoisers) {
        if (sigma >= denoiser.sigmas.min) return denoiser;
    }
    return denoisers.back();
}

ClipRequirements Pipeline::clipRequirements() const {
    return videoClipRequirements(
        model->family().spec(), vae->format(),
        {.textWidth = model->sizes().textWidth, .takesImage = !imageEncoders.empty(), .fps = model->fps()});
}

}  // namespace reelsmith::flow
