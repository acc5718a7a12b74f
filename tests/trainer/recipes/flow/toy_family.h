#pragma once

// A model family that shares nothing with the built-in ones: patches of 3×3, its own autoencoder and text
// encoder, two denoisers, an image encoder and a clean first frame.

#include "trainer/models/family.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/io/transformer_files.h"
#include "trainer/nn/dit_layers.h"

namespace reelsmith::testing::toy {

inline constexpr LatentFormat latentFormat{.spatialCompression = 4, .temporalCompression = 2, .channels = 3};
inline constexpr TransformerSizes toySizes{
    .width = 8, .headSize = 8, .layers = 1, .latentChannels = 3, .textWidth = 5};
inline constexpr int64_t patchSize = 3;
inline constexpr double boundary = 0.6;  ///< the noise level that parts the two denoisers

/// One pass of a denoiser.
struct Call {
    const ParameterSet* denoiser;
    Tensor latents;
    Tensor timesteps;
    Conditioning conditioning;
    Tensor output;
};
inline std::vector<Call> calls;

class Transformer : public VideoTransformer {
public:
    explicit Transformer(const Weights& root)
        : parameters_(&root.set()),
          patchEmbedding_(root / "patch_embedding", {toySizes.latentChannels, toySizes.width, patchSize}),
          timeEmbedder_(root / "time_embedder", /*inChannels=*/8, toySizes.width),
          textProj_(root / "layers.0.text_proj", toySizes.textWidth, toySizes.width),
          imageProj_(root / "layers.0.image_proj", 3, toySizes.width),
          finalLayer_(root, {toySizes.latentChannels, toySizes.width, patchSize}, {2, toySizes.width}, 1e-6) {
    }

    Tensor operator()(const Tensor& latents, const Tensor& timesteps,
                      const Conditioning& conditioning) const override {
        const Tensor context =
            textProj_(conditioning.text[0].mean(1)) + imageProj_(conditioning.image.at("colour"));
        const Tensor tokens = patchEmbedding_(latents) + context.view({-1, 1, 1, 1, toySizes.width});
        Tensor output = finalLayer_(tokens, embedTimesteps(timeEmbedder_, timesteps));
        calls.push_back({parameters_, latents, timesteps, conditioning, output.detach()});
        return output;
    }

private:
    const ParameterSet* parameters_;
    PatchEmbedding patchEmbedding_;
    TimestepEmbedding timeEmbedder_;
    Linear textProj_;
    Linear imageProj_;
    FinalLayer finalLayer_;
};

/// The one tensor of each frozen network.
inline Parameter bindWeight(ParameterSet& parameters, const Shape& shape, TensorFile file) {
    const Parameter weight = Weights(parameters).parameter("weight", shape, Init::ones());
    parameters.loader().bind(std::move(file));
    return weight;
}

/// Subsamples, and scales each colour.
class Vae : public VideoVae {
public:
    explicit Vae(const fs::path& place) : weight_(bindWeight(parameters(), {3}, openWeights(place))) {}

    LatentFormat format() const override { return latentFormat; }
    std::string cacheKey() const override { return "toy"; }
    Tensor encode(const Tensor& pixels) const override {
        return pixels.slice(1, 0, {}, 2).slice(2, 0, {}, 4).slice(3, 0, {}, 4) * *weight_;
    }
    Tensor normalize(const Tensor& latents) const override { return latents / 2; }
    Tensor denormalize(const Tensor& latents) const override { return latents * 2; }
    Decoder makeDecoder() const override {
        return [this](const Tensor& latents) {
            const Tensor frames = (latents / *weight_).repeat_interleave(2, 1).slice(1, 1);
            return frames.repeat_interleave(4, 2).repeat_interleave(4, 3);
        };
    }

private:
    Parameter weight_;
};

/// A table of bytes.
class ByteEncoder : public TextEncoder {
public:
    ByteEncoder(const TensorFile& file, int64_t maxTokens)
        : TextEncoder(maxTokens), weight_(bindWeight(parameters(), {256, toySizes.textWidth}, file)) {}

    int64_t width() const override { return toySizes.textWidth; }
    std::string cacheKey() const override { return "toy"; }
    TokenIds tokenize(const std::string& prompt) const override {
        TokenIds ids{0};
        for (const unsigned char byte : prompt.substr(0, maxTokens() - 1)) ids.push_back(byte);
        return ids;
    }
    bool truncates(const std::string& prompt) const override { return std::ssize(prompt) >= maxTokens(); }
    Tensor encode(const Tensor& ids) const override { return at::embedding(*weight_, ids); }

private:
    Parameter weight_;
};

class Model : public VideoModel {
public:
    explicit Model(const ModelFamily& family) : VideoModel(family, toySizes) {}

    std::vector<DenoiserSpec> denoisers() const override {
        return {{"transformer", boundary, "high_noise"}, {"transformer_2", 0, "low_noise"}};
    }
    std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root) const override {
        return std::make_unique<Transformer>(root);
    }
    nlohmann::json diffusersConfig() const override { return {{"_class_name", "ToyTransformer"}}; }

    std::vector<std::string> imageComponents() const override { return {"image_encoder"}; }
    std::vector<ImageEncoder> openImageEncoders(
        VideoVae& vae, const std::map<std::string, fs::path>& components) const override {
        const auto own = std::make_shared<ParameterSet>();
        const Parameter weight = bindWeight(*own, {3}, openWeights(components.at("image_encoder")));
        return {{"colour", "image_encoder", own.get(), "toy colour",
                 [own, weight](const Tensor& pixels) { return pixels[0].flatten(0, 1).mean(0) * *weight; }},
                {"first_latent", "vae", &vae.parameters(), "toy first latent", [&vae](const Tensor& pixels) {
                     return vae.normalize(vae.encode(pixels.slice(0, 0, 1).unsqueeze(0)))[0];
                 }}};
    }
    Conditioning prepareConditioning(Conditioning conditioning,
                                     std::optional<Seed> /*globalBatchSeed*/) const override {
        conditioning.cleanFrames = conditioning.image.at("first_latent");
        return conditioning;
    }
};

class Family : public ModelFamily {
public:
    const FamilySpec& spec() const override { return spec_; }

    void validateLayout(const fs::path& /*place*/) const override {}
    std::unique_ptr<VideoModel> fromConfig(const JsonFile& /*json*/) const override {
        return std::make_unique<Model>(*this);
    }
    std::optional<TensorFile> recognize(TensorFile file) const override {
        if (!file.entries().contains("layers.0.image_proj.weight")) return std::nullopt;
        return file;
    }
    std::unique_ptr<VideoModel> fromWeights(const TensorFile& /*file*/, int64_t /*heads*/) const override {
        return std::make_unique<Model>(*this);
    }

    const VaeType& vae() const override { return vae_; }
    const TextEncoderType& textEncoder() const override { return textEncoder_; }

    std::string_view blockPrefix() const override { return "layers."; }
    bool isLoraTarget(const std::string& layer) const override { return layer.ends_with("text_proj."); }

    std::optional<std::vector<double>> samplingSigmas(int64_t /*steps*/, double /*shift*/) const override {
        return std::vector{1.0, 0.75, 0.25, 0.0};
    }

    void exportOriginal(const fs::path& folder, const DenoiserSpec& denoiser, const ParameterSet& parameters,
                        at::ScalarType type) const override {
        writeMergedWeights(folder / (denoiser.name + ".toy.safetensors"), parameters, type);
    }

private:
    FamilySpec spec_{
        .name = "Toy",
        .classNames = {"ToyTransformer"},
        .patchSize = patchSize,
        .textTokens = 40,
        .fps = 8,
        .readLatentFormat = [](const JsonFile&) { return latentFormat; },
        .readInputs = [](const JsonFile&) { return ModelInputs{toySizes.textWidth, /*takesImage=*/true}; }};
    VaeType vae_{.className = "ToyVae",
                 .validateConfig = [](const JsonFile&) {},
                 .open = [](const fs::path& place) -> std::unique_ptr<VideoVae> {
                     return std::make_unique<Vae>(place);
                 }};
    TextEncoderType textEncoder_{
        .name = "a table of bytes",
        .modelType = "bytes",
        .validateConfig = [](const JsonFile&) {},
        .recognizes = [](const TensorFile& file) { return file.entries().contains("weight"); },
        .open = [](const TensorFile& file,
                   const TextEncoderOptions& options) -> std::unique_ptr<TextEncoder> {
            return std::make_unique<ByteEncoder>(file, options.maxTokens);
        }};
};

/// A pipeline's folder with random weights.
inline void writePipeline(const fs::path& folder, const VideoModel& model) {
    const auto random = [](const std::string& name, const Shape& shape) {
        return at::randn(shape, makeGenerator(Seed() / name));
    };
    for (const DenoiserSpec& denoiser : model.denoisers()) {
        ParameterSet declared;
        model.makeTransformer(Weights(declared));
        NamedTensors tensors;
        for (const auto& [key, shape] : declared.shapes())
            tensors[key] = random(denoiser.name + key, shape) / 4;
        writeWeights(folder / denoiser.name / "diffusion_pytorch_model.safetensors", tensors);
        writeJson(folder / denoiser.name / "config.json", model.diffusersConfig());
    }
    writeWeights(folder / "vae/model.safetensors", {{"weight", at::tensor({1.0F, 2.0F, 4.0F})}});
    writeWeights(folder / "image_encoder/model.safetensors", {{"weight", random("image", {3})}});
    writeWeights(folder / "text_encoder/model.safetensors",
                 {{"weight", random("text", {256, toySizes.textWidth})}});
}

}  // namespace reelsmith::testing::toy
