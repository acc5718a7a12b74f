#pragma once

// The seam between the video recipes and the architectures that they train. See docs/adding-a-model.md.

#include "trainer/models/text/text_encoder.h"
#include "trainer/models/video_transformer.h"
#include "trainer/models/video_vae.h"

namespace reelsmith {

class ModelFamily;

/// One of a model's transformers.
struct DenoiserSpec {
    std::string name = "transformer";  ///< of its folder in a pipeline and its file in a checkpoint
    double minSigma = 0;               ///< it takes the noise levels from here up to the previous denoiser's
    std::string expert;                ///< "high_noise" or "low_noise"; empty for a single denoiser
};

/// How a model's makers sample it.
struct SamplerDefaults {
    int64_t steps = 30;
    double shift = 5;
    double guidance = 5;
    std::optional<double> lowNoiseGuidance;
    std::string negativePrompt;
};

/// A frozen network's encoding of a clip's given frames. The engine caches it as it does the latents.
struct ImageEncoder {
    std::string name;     ///< of its output
    std::string network;  ///< the name of `parameters`; "vae" if they are the autoencoder's
    ParameterSet* parameters;
    std::string cacheKey;  ///< everything besides the weights that affects the output
    /// From the whole clip, [F,H,W,3] in [-1,1]. It keeps its network alive.
    std::function<Tensor(const Tensor& pixels)> encode;
};

/// One model of a family, as its config describes it. It holds no tensors.
class VideoModel {
public:
    VideoModel(const ModelFamily& family, const TransformerSizes& sizes) : family_(&family), sizes_(sizes) {}
    VideoModel(const VideoModel&) = delete;
    VideoModel& operator=(const VideoModel&) = delete;
    virtual ~VideoModel() = default;

    const ModelFamily& family() const { return *family_; }
    const TransformerSizes& sizes() const { return sizes_; }
    /// For messages.
    virtual std::string name() const;
    /// At which it was trained.
    virtual double fps() const;
    /// For frames of this many pixels.
    virtual SamplerDefaults samplerDefaults(int64_t /*pixels*/) const { return {}; }

    /// From high noise to low. The first is called "transformer", and the last has a `minSigma` of 0.
    virtual std::vector<DenoiserSpec> denoisers() const { return {DenoiserSpec()}; }
    /// The model that has two such transformers as experts, which meet at `boundary` or else at the published
    /// noise level. Null if there is none.
    virtual std::unique_ptr<VideoModel> withExperts(std::optional<double> /*boundary*/) const {
        return nullptr;
    }
    /// Declares one denoiser, with diffusers' keys.
    virtual std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root) const = 0;
    /// The config.json with which diffusers loads a denoiser.
    virtual nlohmann::json diffusersConfig() const = 0;
    /// Writes one denoiser, with any adapters merged, as a `folder` for diffusers' from_pretrained().
    void exportDiffusers(const fs::path& folder, const ParameterSet& parameters, at::ScalarType type) const;

    /// Whether its image encoders read a clip's last frame as well as its first.
    virtual bool takesLastFrame() const { return false; }
    /// Whether it may be given a clip's first latent frame in Conditioning::cleanFrames, and also works
    /// without.
    virtual bool takesCleanFirstFrame() const { return false; }
    /// The folders of a pipeline that the image encoders read, such as "image_encoder".
    virtual std::vector<std::string> imageComponents() const { return {}; }
    /// `components` has the path of each of those. Reads no weights. Throws BadInput.
    virtual std::vector<ImageEncoder> openImageEncoders(
        VideoVae& /*vae*/, const std::map<std::string, fs::path>& /*components*/) const {
        return {};
    }
    /// Completes a conditioning that has its `text` and `image`, as with a mask or clean frames. In training,
    /// `globalBatchSeed` is for any random choice.
    virtual Conditioning prepareConditioning(Conditioning conditioning,
                                             std::optional<Seed> /*globalBatchSeed*/) const {
        return conditioning;
    }

private:
    const ModelFamily* family_;
    TransformerSizes sizes_;
};

/// An architecture and its files. It has no state. Functions that look at files throw BadInput.
class ModelFamily {
public:
    ModelFamily() = default;
    ModelFamily(const ModelFamily&) = delete;
    ModelFamily& operator=(const ModelFamily&) = delete;
    virtual ~ModelFamily() = default;

    virtual const FamilySpec& spec() const = 0;

    /// Refuses a transformer's folder or file whose name or pipeline shows a variant that is not implemented.
    /// Before any download, it is also asked about a model whose family no config tells.
    virtual void validateLayout(const fs::path& place) const = 0;
    /// From a config.json of one of the spec's classes. Null if that leaves sizes to the weights.
    virtual std::unique_ptr<VideoModel> fromConfig(const JsonFile& json) const = 0;
    /// `file` with diffusers' keys, if it holds a transformer of this family in any layout.
    virtual std::optional<TensorFile> recognize(TensorFile file) const = 0;
    /// From the shapes in a recognised file. They do not show the `heads`; with 0 these have the published
    /// size.
    virtual std::unique_ptr<VideoModel> fromWeights(const TensorFile& file, int64_t heads) const = 0;

    virtual const VaeType& vae() const = 0;
    virtual const TextEncoderType& textEncoder() const = 0;

    /// How the keys of its transformer's blocks begin.
    virtual std::string_view blockPrefix() const = 0;
    /// Whether a LoRA adapts the layer with this prefix, unless the user chooses the layers.
    virtual bool isLoraTarget(const std::string& layer) const = 0;
    /// From diffusers' keys to those of a LoRA for ComfyUI. Null if none is written.
    virtual TensorFile::Rename comfyKeyRename() const { return {}; }

    /// The noise levels of sampling, descending from 1 to 0, unless they are the sampler's own.
    virtual std::optional<std::vector<double>> samplingSigmas(int64_t /*steps*/, double /*shift*/) const {
        return std::nullopt;
    }

    /// Writes one denoiser into `folder` as the original program stores it, with any adapters merged.
    virtual void exportOriginal(const fs::path& folder, const DenoiserSpec& denoiser,
                                const ParameterSet& parameters, at::ScalarType type) const = 0;
};

// Each family's folder defines its family().
#define FAMILY(name)             \
    namespace name {             \
    const ModelFamily& family(); \
    }
#include "trainer/models/spec/families.def"
#undef FAMILY

}  // namespace reelsmith
