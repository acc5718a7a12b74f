#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/outpaint/canvas.h"
#include "trainer/recipes/outpaint/window_previews.h"
#include "trainer/recipes/outpaint/window_source.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

class Outpainting : public Recipe {
public:
    Outpainting(Config config, Log& log)
        : config_(std::move(config)),
          model_(config_, log),
          encoders_(model_.diffusion().encoders(config_, /*withText=*/true)) {
        // No two visits have the same window, so there are no latents to cache.
        std::erase_if(encoders_.list, [](const CachedEncoder& encoder) { return !encoder.text; });
        if (config_.integer("data.frames") > config_.integer("model.positions")) {
            config_.reject(
                "data.frames",
                fmt::format(
                    "is {}, but the position tables have {} rows; raise model.positions to stretch them",
                    config_.integer("data.frames"), config_.integer("model.positions")));
        }
        if (!config_.text("sample.source").empty()) {
            canvas_.emplace(config_, model_, log);
        } else if (config_.integer("sample.width") > 0 || config_.integer("sample.height") > 0) {
            log.warn(
                "the canvas in sample.width and sample.height is not used, as sample.source names no clip");
        }
    }

    std::vector<Network> networks() override { return model_.networks(); }
    Encoders encoders() const override { return encoders_; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const AnchorEncoder* anchor = model_.anchorEncoder();
        auto source =
            std::make_unique<WindowSource>(config, log, static_cast<int>(model_.diffusion().reduction()),
                                           anchor == nullptr ? 0 : anchor->side());
        config.blame("data.path", [&] {
            checkCaptions(config, source->dataset(), model_.diffusion().captionLimits(),
                          /*takesEmbeddings=*/true, log);
        });
        source->dataset().warnAboutMissingCaptions(log);
        return source;
    }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        if (!canvas_) return previewWindows(model_, config_, context);
        const TextList prompts = previewPromptsOf(config_);
        const auto [begin, end] = context.world.share(std::ssize(prompts));
        for (int64_t i = begin; i < end; ++i) {
            const Tensor negative = context.embed(config_.text("preview.negative_prompt"));
            context.sink(prompts[i], canvas_->render(context.embed(prompts[i]), negative,
                                                     Seed(config_.integer("preview.seed")) / i, context));
        }
    }

    std::optional<double> sourceFps() const override {
        if (!canvas_) return std::nullopt;
        return canvas_->rate().value_or(config_.real("preview.fps"));
    }

    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        showWindows(batch, sink);
    }
    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (exportsAdapters(config_)) return saveLoraWeights(folder, config_, model_.adapted(), type);
        model_.write(folder, type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& video = batch.tensors.at("video");
        const Shape shape = model_.diffusion().latentShape(video.sizes().slice(1, 3));
        const double dropout = batch.isTraining ? config_.real("train.anchor_dropout") : 0;
        std::vector<float> keeps(batch.seeds.size());
        std::ranges::transform(batch.seeds, keeps.begin(),
                               [&](Seed seed) { return (seed / "anchor dropout").uniform() >= dropout; });
        const Pipeline::Chances chances{
            randnPerSample(batch.seeds, "masked posterior", shape, video.device()),
            toDevice(at::tensor(keeps), video.device())};
        return {{"loss", model_.loss(batch.tensors,
                                     model_.diffusion().draw(batch, chances.maskedNoise, config_), chances)}};
    }

    Config config_;
    Pipeline model_;
    Encoders encoders_;
    std::optional<Canvas> canvas_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<Outpainting>(config, log); });
}

}  // namespace reelsmith::outpaint
