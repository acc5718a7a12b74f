#include <numeric>

#include "trainer/dataloader/clip_source.h"
#include "trainer/engine/device/compute.h"
#include "trainer/ops/ops.h"
#include "trainer/recipes/mae/export.h"
#include "trainer/recipes/mae/pretrained_model.h"
#include "trainer/recipes/mae/spec/info.h"
#include "trainer/recipes/mae/synthetic_clips.h"
#include "trainer/recipes/mae/tube_masking.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::mae {
namespace {

constexpr double maskedGrey = 110;

ClipRequirements requirementsOf(const VideoMaeConfig& model) {
    return clipRequirements(model.patch, model.tubelet);
}

ClipSource::ResizeRule resizePlacement(const Config& config) {
    const std::string& place = config.text("data.resize_on");
    if (place == "device") return ClipSource::ResizeRule::OnDevice;
    return place == "auto" && asksForGpus(config) ? ClipSource::ResizeRule::WhereFaster
                                                  : ClipSource::ResizeRule::OnHost;
}

/// The config of a dataset of `sample.source`, without augmentation; nothing if that is not set.
std::optional<Config> sampleSourceConfig(const Config& config) {
    if (config.text("sample.source").empty()) return std::nullopt;
    const Config plain =
        config.with("data.random_crop", false).with("data.flip", false).with("data.root", "");
    // Holding the last frame lets any clip be shown, however short.
    return plain.text("data.short_clips") == "shorten" ? plain.with("data.short_clips", "hold") : plain;
}

struct MaeOptions {
    Shape clipShape;  ///< [F,H,W]
    PixelOptions pixels;
    double maskRatio = 0;
    double dropPathRate = 0;
    bool exportsDecoder = true;
    int64_t previewClips = 0;
    int64_t previewBatchSize = 1;
    Seed previewSeed;
    std::optional<Config> previewDataset;  ///< replaces the run's own clips in previews

    static MaeOptions from(const Config& config, const VideoMaeConfig& model) {
        MaeOptions options{.clipShape = nominalClipShape(config, requirementsOf(model)),
                           .pixels = PixelOptions::from(config),
                           .maskRatio = config.real("train.mask_ratio"),
                           .dropPathRate = config.real("model.drop_path"),
                           .exportsDecoder = config.text("export.part") == "whole",
                           .previewClips = config.integer("preview.clips"),
                           .previewBatchSize = config.integer("preview.batch_size"),
                           .previewSeed = Seed(config.integer("preview.seed")),
                           .previewDataset = sampleSourceConfig(config)};
        const auto patches = static_cast<double>(TokenGrid::of(options.clipShape, model).patchesPerFrame);
        if (patches < 2)
            config.reject("data.width",
                          fmt::format("leaves only one patch of {0}×{0} in a frame", model.patch));
        if (options.maskRatio == 0 || patches * (1 - options.maskRatio) < 1 - 1e-9) {
            config.reject("train.mask_ratio", fmt::format("would {} none of a frame's {} patches",
                                                          options.maskRatio == 0 ? "hide" : "show", patches));
        }
        return options;
    }
};

/// Gives `sink` each clip's `panels`, bytes [B,F,H,W,3], side by side.
void emitPanels(const Batch& batch, const std::vector<Tensor>& panels, const PreviewSink& sink) {
    const Tensor videos = at::cat(panels, 3);
    for (int64_t i = 0; i < videos.size(0); ++i)
        sink(fs::path(batch.sources.at(i)).filename().string(), toFrames(toPixels(videos[i])));
}

class MaskedAutoencoding : public Recipe {
public:
    MaskedAutoencoding(const Config& config, const PretrainedModel& pretrained)
        : modelConfig_(pretrained.config()),
          options_(MaeOptions::from(config, modelConfig_)),
          patches_(options_.pixels, modelConfig_),
          model_(Weights(parameters_), modelConfig_) {
        config.blame("model.path", [&] { pretrained.bindTo(parameters_); });
    }

    std::vector<Network> networks() override { return {{"mae", &parameters_, true}}; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const std::string& path = config.text("data.path");
        const bool isValidation = !path.empty() && path == config.text("validation.path");
        if (config.flag("data.synthetic") && !isValidation)
            return std::make_unique<SyntheticClips>(options_.clipShape);
        if (path.empty())
            config.reject("data.path",
                          "is needed, unless data.synthetic is on: give a folder or a list of clips");
        auto clips = std::make_unique<ClipSource>(ClipDataset(config, log, requirementsOf(modelConfig_)));
        clips->resize(resizePlacement(config));
        return clips;
    }

    std::vector<Update> updates() const override {
        return {{"mae", {"mae"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    std::optional<LossBaseline> baseline() const override {
        return LossBaseline{.metric = "zero_loss", .description = "predicting zeros"};
    }

    void preview(const PreviewContext& context) const override {
        if (!options_.previewDataset) return previewClips(context.examples(), context);
        Log silent;
        const ClipSource clips(
            ClipDataset(*options_.previewDataset, silent, requirementsOf(modelConfig_), "sample.source"));
        Subset all{&clips, std::vector<int64_t>(clips.size())};
        std::iota(all.members.begin(), all.members.end(), 0);
        previewClips(all, context);
    }

    void visualizeBatch(const Batch& batch, const PreviewSink& sink) const override {
        const Tensor& video = batch.tensors.at("video");
        const Tensor masked = Patches::scatter(patches_.patchify(video), sampleMask(batch).hidden,
                                               at::scalar_tensor(maskedGrey));
        emitPanels(batch, {video, patches_.unpatchify(masked, video.sizes())}, sink);
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        savePretrained(folder, modelConfig_, parameters_,
                       {options_.exportsDecoder, options_.clipShape, options_.pixels}, type);
    }

private:
    TokenGrid gridOf(const Tensor& video) const {
        return TokenGrid::of(video.sizes().slice(1, 3), modelConfig_);
    }

    TokenMask sampleMask(const Batch& batch) const {
        const Tensor& video = batch.tensors.at("video");
        return sampleTubeMask(batch.seeds, gridOf(video), options_.maskRatio, video.device());
    }

    Tensor predict(const Tensor& patches, const TokenMask& mask, const DropoutArgs& pass = {}) const {
        return model_(patches_.inputs(Patches::gather(patches, mask.visible)), mask, pass);
    }

    Losses losses(const Batch& batch) const {
        const Tensor patches = patches_.patchify(batch.tensors.at("video"));
        const TokenMask mask = sampleMask(batch);
        const DropoutArgs pass{batch.isTraining ? options_.dropPathRate : 0, batch.seeds};
        const auto [loss, zeroLoss] = ops::patchLoss(predict(patches, mask, pass), patches, mask.hidden,
                                                     patches_.eps(patches.device()));
        return {{"loss", loss}, {"zero_loss", zeroLoss}};
    }

    /// The model predicts normalised patches, so each is shown with its true mean and standard deviation.
    void reconstruct(const Batch& batch, const PreviewSink& sink) const {
        const Tensor& video = batch.tensors.at("video");
        const Tensor patches = patches_.patchify(video);
        const TokenMask mask = sampleMask(batch);
        const auto [mean, stdDev] = ops::patchStatistics(Patches::gather(patches, mask.hidden).to(at::kFloat),
                                                         patches_.eps(video.device()));
        const auto filledWith = [&](const Tensor& values) {
            return patches_.unpatchify(Patches::scatter(patches, mask.hidden, values), video.sizes());
        };
        emitPanels(batch,
                   {video, filledWith(at::scalar_tensor(maskedGrey)),
                    filledWith(predict(patches, mask) * stdDev + mean)},
                   sink);
    }

    void previewClips(const Subset& clips, const PreviewContext& context) const {
        const SampleSource& source = *clips.source;
        const auto [first, end] =
            context.world.share(std::min(options_.previewClips, std::ssize(clips.members)));
        std::vector<Sample> samples;
        std::vector<SampleRequest> requests;
        for (int64_t i = first; i < end; ++i) {
            context.throwIfInterrupted();
            const SampleRequest request{clips.members[i], options_.previewSeed / "preview" / i};
            try {
                samples.push_back({.tensors = source.load(request), .source = source.name(request.index)});
                requests.push_back(request);
            } catch (const BrokenClip&) {  // NOLINT(bugprone-empty-catch): training and validation report it
            }
            const bool nextJoinsBatch = i + 1 < end && std::ssize(samples) < options_.previewBatchSize &&
                                        source.bucket(clips.members[i + 1]) == source.bucket(request.index);
            if (!nextJoinsBatch && !samples.empty())
                reconstruct(collate(std::exchange(samples, {}), std::exchange(requests, {}), context.device),
                            context.sink);
        }
    }

    VideoMaeConfig modelConfig_;
    MaeOptions options_;
    Patches patches_;
    ParameterSet parameters_;
    VideoMaeForPreTraining model_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return std::make_unique<MaskedAutoencoding>(config, PretrainedModel(config, log));
}

}  // namespace reelsmith::mae
