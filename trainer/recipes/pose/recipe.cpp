#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/pose/animation.h"
#include "trainer/recipes/pose/checkpoint_files.h"
#include "trainer/recipes/pose/pose_source.h"
#include "trainer/recipes/pose/sample_files.h"
#include "trainer/recipes/pose/trained_controls.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::pose {
namespace {

struct PosePreviewOptions {
    AnimationOptions animation;
    int64_t clips = 0;
    int maxFrames = 0;
    Seed seed;

    static PosePreviewOptions from(const Config& config, const Pipeline& pipeline) {
        return {.animation = AnimationOptions::from(config, pipeline),
                .clips = config.integer("preview.clips"),
                .maxFrames = static_cast<int>(config.integer("preview.frames")),
                .seed = Seed(config.integer("preview.seed"))};
    }
};

class PoseAnimation : public Recipe {
public:
    PoseAnimation(const Config& config, Log& log)
        : config_(config),
          log_(&log),
          pipeline_(config, log),
          noiseSampler_(config, pipeline_.scheduler().schedule()),
          previewOptions_(PosePreviewOptions::from(config, pipeline_)) {
        if (SampleFiles::areGiven(config)) sampleFiles_.emplace(config, pipeline_.vaeScaleFactor());
    }

    std::vector<Network> networks() override { return pipeline_.networks(); }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const bool isValidation = config.text("data.path") == config.text("validation.path");
        if (isValidation)
            return std::make_unique<PoseSource>(config.with("data.images", ""), log,
                                                pipeline_.vaeScaleFactor());
        auto source = std::make_unique<PoseSource>(config, log, pipeline_.vaeScaleFactor());
        const Config trained = withControlsOf(config, source->dataset());
        checkControlsOfStageOne(trained);
        hasTrainingData_ = true;
        // A mismatch need not stop a run, which can preview its clips instead.
        if (const auto problems = findControlMismatches(trained); sampleFiles_ && !problems.empty()) {
            log.warn(fmt::format("previews are of clips, as {} differs from the controls that those have",
                                 problems.front().key));
            sampleFiles_.reset();
        }
        return source;
    }

    std::vector<Update> updates() const override {
        Update update{.name = "denoiser", .losses = [this](const Batch& batch) { return losses(batch); }};
        for (const Network& network : pipeline_.trainable()) update.networks.push_back(network.name);
        return {update};
    }

    void preview(const PreviewContext& context) const override {
        if (sampleFiles_) return animateFiles(*sampleFiles_, context);
        const Subset& examples = context.examples();
        const auto& source = dynamic_cast<const PoseSource&>(*examples.source);
        const auto [first, end] =
            context.world.share(std::min(previewOptions_.clips, std::ssize(examples.members)));
        for (int64_t i = first; i < end; ++i) {
            const PoseInputs inputs = source.previewInputs(examples.members[i], previewOptions_.maxFrames);
            context.sink(fs::path(source.name(examples.members[i])).filename(),
                         inputs.beside(animate(inputs, i, context)));
        }
    }

    std::optional<double> sourceFps() const override {
        return sampleFiles_ && sampleFiles_->fps() > 0 ? std::optional(sampleFiles_->fps()) : std::nullopt;
    }

    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        for (int64_t i = 0; i < std::ssize(batch.sources); ++i) {
            const Tensor video = batch.tensors.at("video")[i];
            std::vector<Tensor> panels = batch.tensors.at("controls")[i].split(3, -1);
            const bool dropsReference = !batch.tensors.contains("reference");
            panels.insert(panels.begin(), dropsReference ? at::zeros_like(video)
                                                         : batch.tensors.at("reference")[i].expand_as(video));
            panels.push_back(video);
            sink(fs::path(batch.sources[i]).filename(), toFrames(toPixels(at::cat(panels, 2))));
        }
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (pipeline_.lora().exportsAdapters())
            return saveLoraWeights(folder, pipeline_.lora(), pipeline_.loraModels(), type);
        writeCheckpoint(pipeline_.trainable(), folder, type);
        writeTrainedSettings(withKnownControls(config_), folder);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& video = batch.tensors.at("video");
        const auto latentShape = [&](int64_t frames) {
            const int scale = pipeline_.vaeScaleFactor();
            return Shape{frames, video.size(2) / scale, video.size(3) / scale,
                         pipeline_.encoders().vaeConfig().latentChannels};
        };
        const TrainingNoise noise = noiseSampler_(batch, latentShape(video.size(1)), video.device());
        const Tensor referenceNoise =
            randnPerSample(batch.seeds, "reference posterior", latentShape(1), video.device());
        return {{"loss", pipeline_.loss(batch.tensors, noise, referenceNoise)}};
    }

    Frames animate(const PoseInputs& inputs, int64_t number, const PreviewContext& context) const {
        return Animation(pipeline_, inputs, previewOptions_.animation, context.device,
                         context.throwIfInterrupted)
            .render(previewOptions_.seed / number);
    }

    /// Gives the result alone, and then beside its inputs.
    void animateFiles(const SampleFiles& files, const PreviewContext& context) const {
        if (!hasTrainingData_) checkSampleControls(config_, *log_);
        if (const auto [first, end] = context.world.share(1); first == end) return;
        const PoseInputs inputs = files.read();
        const Frames video = animate(inputs, 0, context);
        context.sink(files.name(), video);
        context.sink(files.name() + " with its controls", inputs.beside(video));
    }

    Config config_;  // compared with, and saved as, the settings that the weights were trained under
    Log* log_;
    Pipeline pipeline_;
    TrainingNoiseSampler noiseSampler_;
    PosePreviewOptions previewOptions_;
    // A run that opens its training clips checks the sample files against those.
    mutable std::optional<SampleFiles> sampleFiles_;
    mutable bool hasTrainingData_ = false;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<PoseAnimation>(config, log); });
}

}  // namespace reelsmith::pose
