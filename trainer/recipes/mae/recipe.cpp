#include <numeric>

#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/device/compute.h"
#include "trainer/recipes/mae/export.h"
#include "trainer/recipes/mae/pretrained_model.h"
#include "trainer/recipes/mae/synthetic_clips.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::mae {
namespace {

constexpr double hiddenGrey = 110;

ClipRequirements needsOf(const VideoMaeConfig& sizes) {
    return {.sizeMultiple = static_cast<int>(sizes.patch),
            .frameStep = static_cast<int>(sizes.tubelet),
            .acceptsImages = false};
}

ClipSource::ResizeRule chooseResizing(const Config& config) {
    const std::string& place = config.text("data.resize_on");
    if (place == "device") return ClipSource::ResizeRule::OnDevice;
    return place == "auto" && asksForGpus(config) ? ClipSource::ResizeRule::WhereFaster
                                                  : ClipSource::ResizeRule::OnHost;
}

class MaskedAutoencoding : public Recipe {
public:
    MaskedAutoencoding(const Config& config, const PretrainedModel& start)
        : config_(config),
          sizes_(start.sizes()),
          clip_(nominalClipShape(config, needsOf(sizes_))),
          patches_(config, sizes_),
          model_(Weights(parameters_), sizes_) {
        config.blame("model.path", [&] { start.bindTo(parameters_); });
        const auto cells = static_cast<double>(TokenGrid::of(clip_, sizes_).cells);
        if (cells < 2)
            config.reject("data.width",
                          fmt::format("leaves only one patch of {0}×{0} in a frame", sizes_.patch));
        if (maskRatio() == 0 || cells * (1 - maskRatio()) < 1 - 1e-9) {
            config.reject("train.mask_ratio", fmt::format("would {} none of a frame's {} patches",
                                                          maskRatio() == 0 ? "hide" : "show", cells));
        }
    }

    std::vector<Network> networks() override { return {{"mae", &parameters_, true}}; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const bool validates = !config.text("validation.path").empty() &&
                               config.text("data.path") == config.text("validation.path");
        if (config.flag("data.synthetic") && !validates) return std::make_unique<SyntheticClips>(clip_);
        if (config.text("data.path").empty())
            config.reject("data.path",
                          "is needed, unless data.synthetic is on: give a folder or a list of clips");
        auto clips = std::make_unique<ClipSource>(ClipDataset(config, log, needsOf(sizes_)));
        clips->resize(chooseResizing(config));
        return clips;
    }

    std::vector<Update> updates() const override {
        return {{"mae", {"mae"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    double operations(const Batch& batch) const override {
        const Tensor& video = batch.tensors.at("video");
        const TokenGrid grid = gridOf(video);
        const int64_t visible = grid.times * grid.visibleCells(maskRatio());
        // Two for a multiply-add, and the backward pass has two products for each one.
        return 6 * static_cast<double>(video.size(0)) *
               sizes_.multiplyAdds(visible, grid.times * grid.cells - visible);
    }

    void preview(const PreviewContext& context) const override {
        if (const std::string& path = config_.text("sample.source"); !path.empty()) {
            Log unheard;
            Config own =
                config_.with("data.random_crop", false).with("data.flip", false).with("data.root", "");
            if (own.text("data.short_clips") == "shorten")  // any clip can be shown, however short
                own = own.with("data.short_clips", "hold");
            const ClipSource clips(ClipDataset(own, unheard, needsOf(sizes_), "sample.source"));
            Subset all{&clips, std::vector<int64_t>(clips.size())};
            std::iota(all.members.begin(), all.members.end(), 0);
            return previewSome(all, context);
        }
        previewSome(context.examples(), context);
    }

    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        const Tensor& video = batch.tensors.at("video");
        const Tensor patches = patches_.patchify(video);
        const TokenMask mask = maskFor(batch);
        emit(batch,
             {video,
              patches_.join(withPatches(patches, mask.hidden, at::scalar_tensor(hiddenGrey)), video.sizes())},
             sink);
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        exportFolder(folder, config_, sizes_, clip_, patches_, parameters_, type);
    }

private:
    double maskRatio() const { return config_.real("train.mask_ratio"); }
    TokenGrid gridOf(const Tensor& video) const { return TokenGrid::of(video.sizes().slice(1, 3), sizes_); }
    TokenMask maskFor(const Batch& batch) const {
        const Tensor& video = batch.tensors.at("video");
        return sampleTubeMask(batch.seeds, gridOf(video), maskRatio(), video.device());
    }

    Tensor predict(const Tensor& patches, const TokenMask& mask, const DropoutArgs& pass = {}) const {
        return model_(patches_.inputs(Patches::pick(patches, mask.visible)), mask, pass).to(at::kFloat);
    }

    Losses losses(const Batch& batch) const {
        const Tensor patches = patches_.patchify(batch.tensors.at("video"));
        const TokenMask mask = maskFor(batch);
        const Tensor targets = patches_.targets(Patches::pick(patches, mask.hidden));
        const Tensor zeroLoss = at::linalg_vector_norm(targets, 2, -1).square().mean() / targets.size(-1);
        const DropoutArgs pass{batch.isTraining ? config_.real("model.drop_path") : 0, batch.seeds};
        return {{"loss", (predict(patches, mask, pass) - targets).square().mean()}, {"zero_loss", zeroLoss}};
    }

    /// A copy of `patches` that has `levels` at the `tokens`.
    static Tensor withPatches(const Tensor& patches, const Tensor& tokens, const Tensor& levels) {
        const Tensor clips = at::arange(tokens.size(0), tokens.options()).unsqueeze(1);
        return patches.index_put({clips, tokens},
                                 levels.nan_to_num().round().clamp(0, 255).to(patches.options()));
    }

    /// Each clip's `panels` of bytes side by side.
    static void emit(const Batch& batch, const std::vector<Tensor>& panels, const PreviewSink& sink) {
        const Tensor videos = at::cat(panels, 3);
        for (int64_t i = 0; i < videos.size(0); ++i)
            sink(fs::path(batch.sources.at(i)).filename().string(), toFrames(toPixels(videos[i])));
    }

    /// The model knows nothing of a hidden patch's brightness and contrast, so those are the true ones.
    void reconstruct(const Batch& batch, const PreviewSink& sink) const {
        const Tensor& video = batch.tensors.at("video");
        const Tensor patches = patches_.patchify(video);
        const TokenMask mask = maskFor(batch);
        const auto [mean, deviation] = patches_.moments(Patches::pick(patches, mask.hidden));
        const auto filled = [&](const Tensor& levels) {
            return patches_.join(withPatches(patches, mask.hidden, levels), video.sizes());
        };
        emit(
            batch,
            {video, filled(at::scalar_tensor(hiddenGrey)), filled(predict(patches, mask) * deviation + mean)},
            sink);
    }

    void previewSome(const Subset& clips, const PreviewContext& context) const {
        const SampleSource& source = *clips.source;
        const auto [first, end] =
            context.world.share(std::min(config_.integer("preview.clips"), std::ssize(clips.members)));
        std::vector<Sample> samples;
        std::vector<SampleRequest> requests;
        for (int64_t i = first; i < end; ++i) {
            context.throwIfInterrupted();
            const SampleRequest request{clips.members[i],
                                        Seed(config_.integer("preview.seed")) / "preview" / i};
            try {
                samples.push_back({.tensors = source.load(request), .source = source.name(request.index)});
                requests.push_back(request);
            } catch (const BrokenClip&) {  // NOLINT(bugprone-empty-catch): training and validation report it
            }
            const bool goesOn = i + 1 < end && std::ssize(samples) < config_.integer("preview.batch_size") &&
                                source.bucket(clips.members[i + 1]) == source.bucket(request.index);
            if (!goesOn && !samples.empty())
                reconstruct(collate(std::exchange(samples, {}), std::exchange(requests, {}), context.device),
                            context.sink);
        }
    }

    Config config_;
    VideoMaeConfig sizes_;
    Shape clip_;  // [F,H,W]
    Patches patches_;
    ParameterSet parameters_;
    VideoMaeForPreTraining model_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return std::make_unique<MaskedAutoencoding>(config, PretrainedModel(config, log));
}

}  // namespace reelsmith::mae
