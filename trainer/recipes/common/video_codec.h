#pragma once

#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/engine/recipe.h"
#include "trainer/models/wan/autoencoder_kl_wan.h"

namespace reelsmith {

/// A frozen Wan autoencoder, which takes videos a few frames at a time, and the scale of a transformer's
/// latents.
class VideoCodec {
public:
    /// `place` is a diffusers folder, or the published weights in any layout. Reads none. Throws BadInput.
    explicit VideoCodec(const fs::path& place);

    ParameterSet& parameters() { return parameters_; }
    const WanVaeConfig& sizes() const { return sizes_; }
    /// With a transformer's patches.
    ClipRequirements needs() const;
    /// [f,h,w,C] for [F,H,W].
    Shape latentShape(at::IntArrayRef pixels) const;

    /// [B,4n+1,H,W,3] in [-1,1] -> the posterior's mean [B,n+1,h,w,C]
    Tensor encode(const Tensor& pixels) const;
    CachedEncoder encoder();
    /// What a transformer takes of that.
    Tensor normalised(const Tensor& latents) const;

    /// Decodes one video from the pieces of its normalised latents, in order.
    class Stream {
    public:
        /// With a `tile` above 0, in overlapping squares of about that many pixels.
        Stream(const VideoCodec& codec, int64_t tile) : codec_(&codec), tile_(tile) {}

        enum class Piece : uint8_t { NotLast, Last };
        /// [B,f,h,w,C] -> [B,F,H,W,3] in about [-1,1]. After the last piece each tile's memory is freed at
        /// once.
        Tensor decode(const Tensor& latents, Piece piece = Piece::NotLast);

    private:
        const VideoCodec* codec_;
        int64_t tile_;
        std::map<std::pair<int64_t, int64_t>, AutoencoderKLWan::FeatureCache>
            memories_;  // by a tile's corner
    };

private:
    WanVaeConfig sizes_;
    ParameterSet parameters_;
    AutoencoderKLWan vae_;
};

}  // namespace reelsmith
