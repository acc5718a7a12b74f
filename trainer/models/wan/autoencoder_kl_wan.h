#pragma once

#include "trainer/models/vae/autoencoder_kl.h"
#include "trainer/models/wan/spec/vae_config.h"

namespace reelsmith {

/// The causal video autoencoder of Wan 2.1 and of Wan 2.2 TI2V-5B, with the keys of diffusers'
/// AutoencoderKLWan. It computes in fp32 under any autocast. Latents are not normalised.
class AutoencoderKLWan {
public:
    AutoencoderKLWan(const Weights& w, const WanVaeConfig& config);

    /// The config.json of a folder or a file. Without one, it is that of the published autoencoder whose keys
    /// the weights have. Throws BadInput.
    static WanVaeConfig readConfig(const fs::path& place);
    /// The weights in a folder or a file, in diffusers' layout or the original one.
    static TensorFile openWeights(const fs::path& place, const WanVaeConfig& config);

    /// diffusers' feat_cache: the last frames that each layer has seen of one video. With it, a video can go
    /// through in chunks: the first of 4n+1 frames and the others of 4n, or any number of latent frames.
    using FeatureCache = std::map<const void*, Tensor>;
    using Layer = std::function<Tensor(const Tensor&, FeatureCache*)>;

    /// [B,F,H,W,3] -> [B,f,h,w,C]
    DiagonalGaussianDistribution encode(const Tensor& pixels, FeatureCache* cache = nullptr) const;
    /// And back, not clamped.
    Tensor decode(const Tensor& latents, FeatureCache* cache = nullptr) const;

private:
    int64_t patchSize_;
    std::vector<Layer> encoder_;
    std::vector<Layer> decoder_;
};

}  // namespace reelsmith
