#include "trainer/data/clip_source.h"
#include "trainer/recipes/registry.h"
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
        expectSidesDivisible(config, model_.reduction());
        config.blame("preview.steps",
                     [&] { return model_.sampler().timesteps(config.integer("preview.steps")); });
    }

    std::vector<Network> networks() override {
        return {{"unet", &model_.unetParameters(), true},
                {"text_encoder", &model_.textParameters(), config_.flag("model.train_text_encoder")},
                {"vae", &model_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        ClipDataset dataset(config, log);
        dataset.warnOfMissingCaptions(log);
        return std::make_unique<ClipSource>(std::move(dataset));
    }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet", "text_encoder"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        TextList prompts = config_.list("preview.prompts");
        if (prompts.empty()) prompts.emplace_back();
        const Sampling sampling{.negativePrompt = config_.text("preview.negative_prompt"),
                                .steps = config_.integer("preview.steps"),
                                .guidance = config_.real("preview.guidance"),
                                .eta = config_.real("preview.eta")};
        const int64_t groupSize = config_.integer("preview.batch_size");
        for (int64_t first = 0; first < std::ssize(prompts); first += groupSize) {
            const TextList group(prompts.begin() + first,
                                 prompts.begin() + std::min(first + groupSize, std::ssize(prompts)));
            std::vector<Seed> seeds(group.size());
            for (int64_t i = 0; i < std::ssize(group); ++i)
                seeds[i] = Seed(config_.integer("preview.seed")) / (first + i);
            const auto noise = [&](std::string_view purpose) {
                return gaussianRows(seeds, purpose, latentShape(), context.device);
            };
            const auto fresh = [&](int64_t timestep) { return noise(std::to_string(timestep)); };
            const Tensor latents = model_.denoise(noise("start"), group, sampling, fresh, context.mayStop);
            for (int64_t i = 0; i < std::ssize(group); ++i)
                context.sink(group[i], toFrames(model_.decode(latents[i])));
        }
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        model_.write(folder_, folder, type);
    }

private:
    Shape latentShape() const {
        return model_.latentShape(
            {config_.integer("data.frames"), config_.integer("data.height"), config_.integer("data.width")});
    }

    Losses losses(const Batch& batch) const {
        const Tensor pixels = toPixels(batch.tensors.at("video"));
        Model::Draws draws{
            .posteriorNoise = gaussianRows(batch.seeds, "posterior", latentShape(), pixels.device()),
            .noise = gaussianRows(batch.seeds, "noise", latentShape(), pixels.device()),
            .pass = {.dropout = batch.trains ? config_.real("model.dropout") : 0, .seeds = batch.seeds},
            .minSnrGamma = batch.trains ? config_.real("diffusion.min_snr_gamma") : 0};
        for (const Seed seed : batch.seeds)
            draws.timesteps.push_back((seed / "timestep").below(model_.sampler().schedule().length()));
        return {{"loss", model_.loss(pixels, batch.captions, draws)}};
    }

    Config config_;
    ModelFolder folder_;
    Model model_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<TextToVideo>(config, log); });
}

}  // namespace reelsmith::text2video
