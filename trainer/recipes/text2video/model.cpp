#include "trainer/recipes/text2video/model.h"

#include "trainer/text/caption_repair.h"

namespace reelsmith::text2video {

Model::Model(const ModelFolder& folder, const JsonFile& scheduler)
    : unetConfig_(folder.unetConfig()),
      vaeConfig_(folder.vaeConfig()),
      textConfig_(folder.textConfig()),
      unet_(Weights(unetParameters_), unetConfig_),
      vae_(Weights(vaeParameters_), vaeConfig_),
      text_(Weights(textParameters_), textConfig_),
      tokenizer_(folder.tokenizer()),
      scheduler_(scheduler),
      sampler_(scheduler) {
    const auto expect = [&](bool fits, const std::string& fault) {
        if (!fits) throw BadInput("the parts of {} do not fit each other: {}", folder.path().string(), fault);
    };
    expect(unetConfig_.textWidth == textConfig_.width,
           fmt::format("unet takes text {} wide, and text_encoder gives {}", unetConfig_.textWidth,
                       textConfig_.width));
    expect(unetConfig_.inChannels == vaeConfig_.latentChannels &&
               unetConfig_.outChannels == vaeConfig_.latentChannels,
           fmt::format("unet has {} channels in and {} out, and vae has {}", unetConfig_.inChannels,
                       unetConfig_.outChannels, vaeConfig_.latentChannels));
    expect(tokenizer_.largestId() < textConfig_.vocabulary,
           fmt::format("tokenizer has ids up to {}, and text_encoder has {} tokens", tokenizer_.largestId(),
                       textConfig_.vocabulary));
}

void Model::write(const ModelFolder& source, const fs::path& folder, at::ScalarType type) const {
    source.writeDiffusers(folder, unetParameters_.tensorsAs(type), vaeParameters_.tensorsAs(type),
                          textParameters_.tensorsAs(type), scheduler_.root());
}

Tensor Model::embed(const std::vector<std::string>& prompts, Device device) const {
    std::vector<Tensor> ids;
    ids.reserve(prompts.size());
    for (const auto& prompt : prompts)
        ids.push_back(at::tensor(tokenizer_(repairCaption(prompt), textConfig_.positions)));
    return text_(at::stack(ids).to(device));
}

Shape Model::latentShape(at::IntArrayRef pixels) const {
    return {pixels[0], pixels[1] / reduction(), pixels[2] / reduction(), vaeConfig_.latentChannels};
}

Tensor Model::loss(const Tensor& pixels, const std::vector<std::string>& captions, const Draws& draws) const {
    const Tensor latents = vae_.encode(pixels).sample(draws.posteriorNoise) * vaeConfig_.latentScale;
    const auto [noisy, target] = sampler_.schedule().corrupt(latents, draws.noise, draws.timesteps);
    const Tensor timesteps = at::tensor(draws.timesteps).to(pixels.device());
    const Tensor answer = unet_(noisy, timesteps, embed(captions, pixels.device()), draws.pass);
    return sampler_.schedule().loss(answer, target, draws.timesteps, draws.minSnrGamma);
}

Tensor Model::denoise(const Tensor& noise, const std::vector<std::string>& prompts, const Sampling& sampling,
                      const Ddim::FreshNoise& fresh, const std::function<void()>& mayStop) const {
    const bool guided = sampling.guidance != 1;
    std::vector<std::string> branches(guided ? prompts.size() : 0, sampling.negativePrompt);
    branches.insert(branches.end(), prompts.begin(), prompts.end());
    const Tensor text = embed(branches, noise.device());

    const auto predict = [&](const Tensor& noisy, int64_t timestep) {
        mayStop();
        const Tensor timesteps =
            at::full({text.size(0)}, timestep, at::dtype(at::kLong).device(noise.device()));
        const Tensor answers =
            unet_(guided ? at::cat({noisy, noisy}) : noisy, timesteps, text).to(at::kFloat);
        return guided ? guide(answers, sampling.guidance) : answers;
    };
    return sampler_.sample(noise, sampling.steps, sampling.eta, predict, fresh);
}

}  // namespace reelsmith::text2video
