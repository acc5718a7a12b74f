#include "trainer/data/clip_source.h"
#include "trainer/dataset/encoded_clip.h"
#include "trainer/engine/encodings.h"
#include "trainer/recipes/registry.h"
#include "trainer/recipes/text2video/caption_checks.h"
#include "trainer/recipes/text2video/model.h"

namespace reelsmith::text2video {
namespace {

class TextToVideo : public Recipe {
public:
    TextToVideo(const Config& config, Log& log)
        : config_(config),
          folder_(config.text("model.path"), log),
          model_(folder_, withDiffusionSettings(folder_.scheduler(), config)) {
        const bool fromScratch = config.flag("model.from_scratch");
        model_.vaeParameters().bind(folder_.vaeWeights());
        if (!fromScratch) model_.unetParameters().bind(folder_.unetWeights());
        if (!fromScratch || !config.flag("model.train_text_encoder"))
            model_.textParameters().bind(folder_.textWeights());
        encoders_ = model_.encoders(!config.flag("model.train_text_encoder"));
        config.blame("preview.steps",
                     [&] { return model_.sampler().timesteps(config.integer("preview.steps")); });
    }

    std::vector<Network> networks() override {
        return {{"unet", &model_.unetParameters(), true},
                {"text_encoder", &model_.textParameters(), config_.flag("model.train_text_encoder")},
                {"vae", &model_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        ClipDataset dataset(config, log, model_.needs());
        config.blame("data.path", [&] { checkCaptions(dataset, model_, encoders_.text.has_value(), log); });
        dataset.warnOfMissingCaptions(log);
        return std::make_unique<ClipSource>(std::move(dataset), cachedVariants(config));
    }

    Encoders encoders() const override { return encoders_; }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet", "text_encoder"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        TextList prompts = config_.list("preview.prompts");
        if (prompts.empty()) prompts.emplace_back();
        const auto [begin, end] = context.placement.share(std::ssize(prompts));
        if (begin == end) return;
        const Sampling sampling{.steps = config_.integer("preview.steps"),
                                .guidance = config_.real("preview.guidance"),
                                .eta = config_.real("preview.eta")};
        const auto embed = [&](const std::string& prompt) {
            return encoders_.text ? context.embed(prompt) : model_.embed({prompt}, context.device)[0];
        };
        const Tensor negative = embed(config_.text("preview.negative_prompt"));
        const Shape shape = model_.latentShape(nominalClipShape(config_, model_.needs()));
        encoders_.clips->parameters->ensureLoaded();
        const int64_t groupSize = config_.integer("preview.batch_size");
        for (int64_t first = begin; first < end; first += groupSize) {
            const TextList group(prompts.begin() + first, prompts.begin() + std::min(first + groupSize, end));
            std::vector<Seed> seeds(group.size());
            for (int64_t i = 0; i < std::ssize(group); ++i)
                seeds[i] = Seed(config_.integer("preview.seed")) / (first + i);
            const auto noise = [&](std::string_view purpose) {
                return gaussianRows(seeds, purpose, shape, context.device);
            };
            std::vector<Tensor> rows;
            for (const std::string& prompt : group) rows.push_back(embed(prompt));
            const Tensor text = at::stack(rows);
            const auto fresh = [&](int64_t timestep) { return noise(std::to_string(timestep)); };
            const Tensor latents = model_.denoise(noise("start"), text, negative.expand_as(text), sampling,
                                                  fresh, context.mayStop);
            for (int64_t i = 0; i < std::ssize(group); ++i)
                context.sink(group[i], toFrames(model_.decode(latents[i])));
        }
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        model_.write(folder_, folder, type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& mean = batch.tensors.at(latentMeanName);
        const Tensor text = encoders_.text ? batch.tensors.at(textEmbeddingName)
                                           : model_.embed(batch.captions, mean.device());
        Model::Draws draws{
            .posteriorNoise = gaussianRows(batch.seeds, "posterior", mean.sizes().slice(1), mean.device()),
            .noise = gaussianRows(batch.seeds, "noise", mean.sizes().slice(1), mean.device()),
            .pass = {.dropout = batch.trains ? config_.real("model.dropout") : 0, .seeds = batch.seeds},
            .minSnrGamma = batch.trains ? config_.real("diffusion.min_snr_gamma") : 0};
        for (const Seed seed : batch.seeds)
            draws.timesteps.push_back((seed / "timestep").below(model_.sampler().schedule().length()));
        return {{"loss", model_.loss(mean, batch.tensors.at(latentDeviationName), text, draws)}};
    }

    Config config_;
    ModelFolder folder_;
    Model model_;
    Encoders encoders_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<TextToVideo>(config, log); });
}

}  // namespace reelsmith::text2video
