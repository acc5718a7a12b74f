#include "trainer/dataloader/clip_source.h"
#include "trainer/hub/hub.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"
#include "trainer/recipes/catalog/requirements.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::autoencoder {
namespace {

constexpr int64_t numPreviewClips = 4;

struct KlTraits {
    using VaeConfig = AutoencoderConfig;
    using Model = AutoencoderKL;

    static TensorFile open(const fs::path& folder, const VaeConfig& /*vaeConfig*/) {
        return Model::openWeights(folder);
    }
    static ClipRequirements clipRequirements(const VaeConfig& vaeConfig) {
        return {.sizeMultiple = static_cast<int>(vaeConfig.reduction())};
    }
};

struct WanTraits {
    using VaeConfig = WanVaeConfig;
    using Model = AutoencoderKLWan;

    static TensorFile open(const fs::path& folder, const VaeConfig& vaeConfig) {
        return Model::openWeights(folder, vaeConfig);
    }
    static ClipRequirements clipRequirements(const VaeConfig& vaeConfig) {
        return videoVaeClipRequirements(vaeConfig.latentFormat());
    }
};

template <typename Traits>
class Reconstruction : public Recipe {
public:
    Reconstruction(const Config& config, fs::path folder)
        : dataConfig_(config),
          klWeight_(config.real("train.kl_weight")),
          folder_(std::move(folder)),
          vaeConfig_(Traits::VaeConfig::read(folder_)),
          vae_(Weights(parameters_), vaeConfig_) {
        if (!config.flag("model.from_scratch")) parameters_.loader().bind(Traits::open(folder_, vaeConfig_));
    }

    std::vector<Network> networks() override { return {{"vae", &parameters_, true}}; }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        return std::make_unique<ClipSource>(ClipDataset(config, log, Traits::clipRequirements(vaeConfig_)));
    }

    std::vector<Update> updates() const override {
        return {{"vae", {"vae"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    /// The first few clips, each beside its reconstruction.
    void preview(const PreviewContext& context) const override {
        if (examples_.empty()) {
            Log silent;
            const auto data = openData(dataConfig_, silent);
            const auto [first, end] = context.world.share(std::min(numPreviewClips, data->size()));
            for (int64_t i = first; i < end; ++i)
                examples_.push_back({.tensors = data->load({i}), .source = data->name(i)});
        }
        for (const Sample& example : examples_) {
            context.throwIfInterrupted();
            const Tensor pixels = toPixels(example.tensors.at("video").to(context.device)).unsqueeze(0);
            const Tensor sideBySide = at::cat({pixels, vae_.decode(vae_.encode(pixels).mean)}, 3)[0];
            context.sink(fs::path(example.source).filename().string(), toFrames(sideBySide));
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
        const Tensor mse = at::mse_loss(vae_.decode(latents), pixels);
        const Tensor kl = posterior.kl().mean();
        return {{"loss", mse + klWeight_ * kl},
                {"pixel_mse", mse},
                {"kl", kl},
                {"latent_mean_square", latents.square().mean()}};
    }

    Config dataConfig_;  // to open the clips of previews
    double klWeight_;
    fs::path folder_;
    typename Traits::VaeConfig vaeConfig_;
    ParameterSet parameters_;
    typename Traits::Model vae_;
    mutable std::vector<Sample> examples_;  // read by the first preview
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&]() -> std::unique_ptr<Recipe> {
        const fs::path folder = resolveModelPath(config.text("model.path"), log);
        if (WanVaeConfig::describes(JsonFile(folder / "config.json")))
            return std::make_unique<Reconstruction<WanTraits>>(config, folder);
        return std::make_unique<Reconstruction<KlTraits>>(config, folder);
    });
}

}  // namespace reelsmith::autoencoder
