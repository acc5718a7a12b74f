#include "trainer/recipes/outpaint/canvas.h"
#include "trainer/recipes/outpaint/window_previews.h"
#include "trainer/recipes/outpaint/window_source.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

void checkFramesFitPositions(const Config& config) {
    const int64_t frames = config.integer("data.frames");
    const int64_t positions = config.integer("model.positions");
    if (frames <= positions) return;
    config.reject(
        "data.frames",
        fmt::format("is {}, but the position tables have {} rows; raise model.positions to stretch them",
                    frames, positions));
}

class Outpainting : public Recipe {
public:
    Outpainting(Config config, Log& log)
        : config_(std::move(config)),
          pipeline_(config_, log),
          noiseSampler_(config_, pipeline_.base().scheduler().schedule()),
          anchorDropout_(config_.real("train.anchor_dropout")),
          previewOptions_(WindowPreviewOptions::from(config_, pipeline_)),
          encoders_(pipeline_.base().encoders(previewOptions_.allPrompts())) {
        // Every sample has another window, so there are no latents to cache.
        std::erase_if(encoders_.list, [](const CachedEncoder& encoder) { return !encoder.text; });
        checkFramesFitPositions(config_);
        if (!config_.text("sample.source").empty()) {
            sourceFps_ = canvas_.emplace(config_, pipeline_, log).fps().value_or(config_.real("preview.fps"));
        } else if (config_.integer("sample.width") > 0 || config_.integer("sample.height") > 0) {
            log.warn(
                "the canvas in sample.width and sample.height is not used, as sample.source names no clip");
        }
    }

    std::vector<Network> networks() override { return pipeline_.networks(); }
    Encoders encoders() const override { return encoders_; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const AnchorEncoder* anchor = pipeline_.anchorEncoder();
        auto source =
            std::make_unique<WindowSource>(config, log, static_cast<int>(pipeline_.base().vaeScaleFactor()),
                                           anchor == nullptr ? 0 : anchor->imageSize());
        checkCaptions(config, source->dataset(), pipeline_.base().captionLimits(), /*takesEmbeddings=*/true,
                      log);
        return source;
    }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        if (!canvas_) return previewWindows(pipeline_, previewOptions_, context);
        const TextList& prompts = previewOptions_.prompts;
        const auto [begin, end] = context.world.share(std::ssize(prompts));
        for (int64_t i = begin; i < end; ++i) {
            const Tensor negativePromptEmbeds = context.embed(previewOptions_.negativePrompt);
            context.sink(prompts[i], canvas_->render(context.embed(prompts[i]), negativePromptEmbeds,
                                                     previewOptions_.seed / i, context));
        }
    }

    std::optional<double> sourceFps() const override { return sourceFps_; }
    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        visualizeWindows(batch, sink);
    }
    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        pipeline_.save(folder, type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& video = batch.tensors.at("video");
        const Shape shape = pipeline_.base().latentShape(video.sizes().slice(1, 3));
        const double dropout = batch.isTraining ? anchorDropout_ : 0;
        std::vector<float> keepsAnchor(batch.seeds.size());
        std::ranges::transform(batch.seeds, keepsAnchor.begin(),
                               [&](Seed seed) { return (seed / "anchor dropout").uniform() >= dropout; });
        const ConditionNoise conditionNoise{
            randnPerSample(batch.seeds, "masked posterior", shape, video.device()),
            toDevice(at::tensor(keepsAnchor), video.device())};
        return {{"loss",
                 pipeline_.loss(batch.tensors, noiseSampler_(batch, shape, video.device()), conditionNoise)}};
    }

    Config config_;  // the canvas blames its settings
    Pipeline pipeline_;
    TrainingNoiseSampler noiseSampler_;
    double anchorDropout_;
    WindowPreviewOptions previewOptions_;
    Encoders encoders_;
    std::optional<Canvas> canvas_;
    std::optional<double> sourceFps_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<Outpainting>(config, log); });
}

}  // namespace reelsmith::outpaint
