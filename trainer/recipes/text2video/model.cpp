#include "trainer/recipes/text2video/model.h"

#include "trainer/dataset/encoded_clip.h"
#include "trainer/text/caption_repair.h"
#include "trainer/weights/transfer.h"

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

ModelNeeds Model::needs() const {
    return {.sideMultiple = static_cast<int>(reduction()),
            .latentChannels = static_cast<int>(vaeConfig_.latentChannels),
            .textWidth = static_cast<int>(textConfig_.width)};
}

std::vector<int64_t> Model::tokenize(const std::string& caption, int64_t length) const {
    return tokenizer_(repairCaption(caption), length == 0 ? textLength() : length);
}

Encoders Model::encoders(bool withText) {
    Encoders result{.tokenize = [this](const std::string& caption) { return tokenize(caption); }};
    result.clips = {&vaeParameters_, fmt::format("AutoencoderKL 1 {}", vaeConfig_.groups),
                    [this](const Tensor& pixels) {
                        const Posterior posterior = vae_.encode(pixels);
                        return NamedTensors{{latentMeanName, posterior.mean},
                                            {latentDeviationName, posterior.deviation()}};
                    }};
    if (!withText) return result;
    result.text = {
        &textParameters_,
        fmt::format("CLIP 1 {} {} {}", textConfig_.heads, textConfig_.quickGelu, textConfig_.eps),
        [this](const Tensor& ids) { return NamedTensors{{textEmbeddingName, text_(ids.unsqueeze(0))[0]}}; }};
    return result;
}

Tensor Model::embed(const std::vector<std::string>& prompts, Device device) const {
    std::vector<Tensor> ids;
    ids.reserve(prompts.size());
    for (const auto& prompt : prompts) ids.push_back(at::tensor(tokenize(prompt)));
    return text_(toDevice(at::stack(ids), device));
}

Shape Model::latentShape(at::IntArrayRef pixels) const {
    return {pixels[0], pixels[1] / reduction(), pixels[2] / reduction(), vaeConfig_.latentChannels};
}

Tensor Model::loss(const Tensor& mean, const Tensor& deviation, const Tensor& text,
                   const Draws& draws) const {
    const Tensor latents = (mean + deviation * draws.posteriorNoise) * vaeConfig_.latentScale;
    const auto [noisy, target] = sampler_.schedule().corrupt(latents, draws.noise, draws.timesteps);
    const Tensor answer =
        unet_(noisy, toDevice(at::tensor(draws.timesteps), mean.device()), text, draws.pass);
    return sampler_.schedule().loss(answer, target, draws.timesteps, draws.minSnrGamma);
}

Tensor Model::denoise(const Tensor& noise, const Tensor& text, const Tensor& negative,
                      const Sampling& sampling, const Ddim::FreshNoise& fresh,
                      const std::function<void()>& mayStop) const {
    const bool guided = sampling.guidance != 1;
    const Tensor branches = guided ? at::cat({negative, text}) : text;

    const auto predict = [&](const Tensor& noisy, int64_t timestep) {
        mayStop();
        const Tensor timesteps =
            at::full({branches.size(0)}, timestep, at::dtype(at::kLong).device(noise.device()));
        const Tensor answers =
            unet_(guided ? at::cat({noisy, noisy}) : noisy, timesteps, branches).to(at::kFloat);
        return guided ? guide(answers, sampling.guidance) : answers;
    };
    return sampler_.sample(noise, sampling.steps, sampling.eta, predict, fresh);
}

}  // namespace reelsmith::text2video
