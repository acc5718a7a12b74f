#include "trainer/base/json.h"
#include "trainer/dataloader/clip_source.h"
#include "trainer/hub/hub.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::autoencoder {
namespace {

constexpr int64_t previewedClips = 4;

struct ForImages {
    using Sizes = AutoencoderConfig;
    using Network = AutoencoderKL;

    static TensorFile open(const fs::path& folder, const Sizes& /*sizes*/) {
        return Network::openWeights(folder);
    }
    static ClipRequirements needs(const Sizes& sizes) {
        return {.sizeMultiple = static_cast<int>(sizes.reduction())};
    }
};

struct ForVideos {
    using Sizes = WanVaeConfig;
    using Network = AutoencoderKLWan;

    static TensorFile open(const fs::path& folder, const Sizes& sizes) {
        return Network::openWeights(folder, sizes);
    }
    static ClipRequirements needs(const Sizes& sizes) {
        const LatentFormat format = sizes.latentFormat();
        return {.sizeMultiple = static_cast<int>(format.spatialCompression),
                .frameStep = static_cast<int>(format.temporalCompression),
                .frameOffset = 1};
    }
};

template <typename Kind>
class Reconstruction : public Recipe {
public:
    Reconstruction(const Config& config, fs::path folder)
        : config_(config),
          folder_(std::move(folder)),
          sizes_(Kind::Sizes::read(folder_)),
          vae_(Weights(parameters_), sizes_) {
        if (!config.flag("model.from_scratch")) parameters_.loader().bind(Kind::open(folder_, sizes_));
    }

    std::vector<Network> networks() override { return {{"vae", &parameters_, true}}; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        return std::make_unique<ClipSource>(ClipDataset(config, log, Kind::needs(sizes_)));
    }

    std::vector<Update> updates() const override {
        return {{"vae", {"vae"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    /// The first few clips, each beside its reconstruction.
    void preview(const PreviewContext& context) const override {
        if (examples_.empty()) {
            Log unheard;
            const auto data = openData(config_, unheard);
            const auto [first, end] = context.world.share(std::min(previewedClips, data->size()));
            for (int64_t i = first; i < end; ++i)
                examples_.push_back({.tensors = data->load({i}), .source = data->name(i)});
        }
        for (const Sample& example : examples_) {
            context.throwIfInterrupted();
            const Tensor pixels = toPixels(example.tensors.at("video").to(context.device)).unsqueeze(0);
            const Tensor pair = at::cat({pixels, vae_.decode(vae_.encode(pixels).mean)}, 3)[0];
            context.sink(fs::path(example.source).filename().string(), toFrames(pair));
        }
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        writeAtomically(folder / "config.json", readText(folder_ / "config.json"));
        writeSafetensors(folder / "diffusion_pytorch_model.safetensors", stateDict(parameters_, type));
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor pixels = toPixels(batch.tensors.at("video"));
        const DiagonalGaussianDistribution posterior = vae_.encode(pixels);
        const Tensor latents = posterior.sample(
            randnPerSample(batch.seeds, "posterior", posterior.mean.sizes().slice(1), pixels.device()));
        const Tensor error = at::mse_loss(vae_.decode(latents), pixels);
        const Tensor divergence = posterior.kl().mean();
        return {{"loss", error + config_.real("train.kl_weight") * divergence},
                {"pixel_mse", error},
                {"kl", divergence},
                {"latent_mean_square", latents.square().mean()}};
    }

    Config config_;
    fs::path folder_;
    typename Kind::Sizes sizes_;
    ParameterSet parameters_;
    typename Kind::Network vae_;
    mutable std::vector<Sample> examples_;  // read by the first preview
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&]() -> std::unique_ptr<Recipe> {
        const fs::path folder = resolveModelPath(config.text("model.path"), log);
        if (JsonFile(folder / "config.json").get<std::string>("_class_name", "") == "AutoencoderKLWan")
            return std::make_unique<Reconstruction<ForVideos>>(config, folder);
        return std::make_unique<Reconstruction<ForImages>>(config, folder);
    });
}

}  // namespace reelsmith::autoencoder
