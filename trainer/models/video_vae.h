#pragma once

#include "trainer/models/spec/family_spec.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// A frozen video autoencoder, with the normalisation of its latents.
class VideoVae {
public:
    VideoVae() = default;
    VideoVae(const VideoVae&) = delete;
    VideoVae& operator=(const VideoVae&) = delete;
    virtual ~VideoVae() = default;

    ParameterSet& parameters() { return parameters_; }
    virtual LatentFormat format() const = 0;
    /// Everything besides the weights that affects encode().
    virtual std::string cacheKey() const = 0;
    /// Likewise for normalize().
    virtual std::string normalizationKey() const { return {}; }
    /// [f,h,w,C] for a clip of [F,H,W].
    Shape latentShape(at::IntArrayRef clip) const;

    /// [B,F,H,W,3] in [-1,1] -> the posterior's mean [B,f,h,w,C]
    virtual Tensor encode(const Tensor& pixels) const = 0;
    /// From what encode() gives to what a transformer takes, and back.
    virtual Tensor normalize(const Tensor& latents) const = 0;
    virtual Tensor denormalize(const Tensor& latents) const = 0;

    /// Latents [B,f,h,w,C], not normalised -> pixels [B,F,H,W,3]. It decodes one video, and a causal one
    /// keeps its state from one chunk of that video to the next.
    using Decoder = std::function<Tensor(const Tensor& latents)>;
    virtual Decoder makeDecoder() const = 0;

private:
    ParameterSet parameters_;
};

/// How a family's autoencoder is recognised and opened. Both functions throw BadInput.
struct VaeType {
    std::string_view className;  ///< in its config.json
    void (*validateConfig)(const JsonFile& json);
    /// Checks and binds a folder or a file, and reads no weights.
    std::unique_ptr<VideoVae> (*open)(const fs::path& place);
};

/// Decodes one video from the chunks of its normalised latents, in order.
class StreamingDecoder {
public:
    /// With a `tileSize` above 0, in overlapping squares of about that many pixels.
    StreamingDecoder(const VideoVae& vae, int64_t tileSize) : vae_(&vae), tileSize_(tileSize) {}

    enum class Chunk : uint8_t { NotLast, Last };
    /// [B,f,h,w,C] -> [B,F,H,W,3] in about [-1,1]. With the last chunk, each tile's state is freed at once.
    Tensor decode(const Tensor& latents, Chunk chunk = Chunk::NotLast);

private:
    const VideoVae* vae_;
    int64_t tileSize_;
    std::map<std::pair<int64_t, int64_t>, VideoVae::Decoder> decoders_;  // by a tile's top and left
};

}  // namespace reelsmith
