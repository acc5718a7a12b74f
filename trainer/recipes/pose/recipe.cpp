#include "trainer/recipes/pose/checkpoint_files.h"
#include "trainer/recipes/pose/pipeline.h"
#include "trainer/recipes/pose/pose_source.h"
#include "trainer/recipes/pose/trained_controls.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::pose {
namespace {

class PoseAnimation : public Recipe {
public:
    PoseAnimation(const Config& config, Log& log)
        : config_(config), log_(&log), model_(config, log), options_(AnimationOptions::from(config)) {
        if (SampleFiles::areGiven(config)) files_.emplace(config);
    }

    std::vector<Network> networks() override { return model_.networks(); }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const bool validates = config.text("data.path") == config.text("validation.path");
        if (validates)
            return std::make_unique<PoseSource>(config.with("data.images", ""), log, model_.reduction());
        auto source = std::make_unique<PoseSource>(config, log, model_.reduction());
        const Config trained = withControlsOf(config, source->dataset());
        expectControlsOfStageOne(trained);
        trains_ = true;
        // No reason to hold up a run, whose clips can be previewed instead.
        if (const auto problems = unsuitedSampleFiles(trained); files_ && !problems.empty()) {
            log.warn(fmt::format("previews are of clips, as {} differs from the controls that those have",
                                 problems.front().key));
            files_.reset();
        }
        return source;
    }

    std::vector<Update> updates() const override {
        Update update{.name = "denoiser", .losses = [this](const Batch& batch) {
                          return Losses{{"loss", model_.loss(batch.tensors, model_.draw(batch, config_))}};
                      }};
        for (const Network& network : model_.trainable()) update.networks.push_back(network.name);
        return {update};
    }

    void preview(const PreviewContext& context) const override {
        if (files_) return animateFiles(*files_, context);
        const Subset& examples = context.examples();
        const auto& source = dynamic_cast<const PoseSource&>(*examples.source);
        const auto [first, end] =
            context.world.share(std::min(config_.integer("preview.clips"), std::ssize(examples.members)));
        for (int64_t i = first; i < end; ++i) {
            const PoseInputs scene =
                source.example(examples.members[i], static_cast<int>(config_.integer("preview.frames")));
            context.sink(fs::path(source.name(examples.members[i])).filename(),
                         scene.beside(animate(scene, i, context)));
        }
    }

    std::optional<double> sourceFps() const override {
        return files_ && files_->fps() > 0 ? std::optional(files_->fps()) : std::nullopt;
    }

    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        for (int64_t i = 0; i < std::ssize(batch.sources); ++i) {
            const Tensor video = batch.tensors.at("video")[i];
            std::vector<Tensor> panels = batch.tensors.at("controls")[i].split(3, -1);
            const bool dropped = !batch.tensors.contains("reference");
            panels.insert(panels.begin(), dropped ? at::zeros_like(video)
                                                  : batch.tensors.at("reference")[i].expand_as(video));
            panels.push_back(video);
            sink(fs::path(batch.sources[i]).filename(), toFrames(toPixels(at::cat(panels, 2))));
        }
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (exportsAdapters(config_)) return saveLoraWeights(folder, config_, model_.adapted(), type);
        writeCheckpoint(model_.trainable(), folder, type);
        writeTrainedSettings(withKnownControls(config_), folder);
    }

private:
    Frames animate(const PoseInputs& scene, int64_t number, const PreviewContext& context) const {
        return Animation(model_.parts(), scene, options_, context.device, context.throwIfInterrupted)
            .render(Seed(config_.integer("preview.seed")) / number);
    }

    /// The result alone, and then beside what it was made from.
    void animateFiles(const SampleFiles& files, const PreviewContext& context) const {
        if (!trains_) expectSuitedSampleFiles(config_, *log_);
        if (const auto [first, end] = context.world.share(1); first == end) return;
        Log unheard;
        const BucketShapes shapes(config_, {.sizeMultiple = model_.reduction()}, unheard);
        const PoseInputs scene = files.read(shapes.sizeFor(files.referenceSize()));
        const Frames video = animate(scene, 0, context);
        const std::string name = fs::path(config_.text("sample.reference")).stem();
        context.sink(name, video);
        context.sink(name + " with its controls", scene.beside(video));
    }

    Config config_;
    Log* log_;
    Pipeline model_;
    AnimationOptions options_;
    // A run that opens its clips judges the files by those.
    mutable std::optional<SampleFiles> files_;
    mutable bool trains_ = false;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<PoseAnimation>(config, log); });
}

}  // namespace reelsmith::pose
