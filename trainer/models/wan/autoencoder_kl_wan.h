#pragma once

#include "trainer/models/vae/autoencoder_kl.h"

namespace reelsmith {

/// The defaults are Wan 2.1's.
struct WanVaeConfig {
    int64_t baseWidth = 96;
    Shape multipliers{1, 2, 4, 4};
    int64_t blocksPerLevel = 2;
    int64_t latentChannels = 16;
    std::vector<bool> halvesTime{false, true, true};  ///< on the way down from each level but the last
    std::vector<double> mean{-0.7571, -0.7089, -0.9113, 0.1075,  -0.1745, 0.9653,  -0.1517, 1.5508,
                             0.4134,  -0.0715, 0.5517,  -0.3632, -0.1922, -0.9497, 0.2503,  -0.2921};
    std::vector<double> deviation{2.8184, 1.4541, 2.3275, 2.6558, 1.2196, 1.7708, 2.6052, 2.0743,
                                  3.2687, 2.1526, 2.8652, 1.5579, 1.6382, 1.1253, 2.8251, 1.9160};

    /// Pixels per latent, along each side.
    int64_t reduction() const { return int64_t{1} << halvesTime.size(); }
    /// Frames per latent frame, but for the first, which stands for one.
    int64_t frameStep() const { return int64_t{1} << std::ranges::count(halvesTime, true); }
    int64_t latentFrames(int64_t frames) const { return 1 + (frames - 1) / frameStep(); }

    /// From the config.json in a folder. Throws BadInput.
    static WanVaeConfig read(const fs::path& folder);
};

/// Wan 2.1's causal video autoencoder, with the keys of diffusers' AutoencoderKLWan. It computes in fp32
/// under any autocast. Latents are not normalised.
class AutoencoderKLWan {
public:
    AutoencoderKLWan(const Weights& w, const WanVaeConfig& config);

    /// The weights in a folder or a file, in diffusers' layout or the original one.
    static TensorFile openWeights(const fs::path& place, const WanVaeConfig& config);

    /// The last frames that each layer has seen of one video. With it, a video can go through in pieces: the
    /// first of 4n+1 frames and the others of 4n, or any number of latent frames.
    using Memory = std::map<const void*, Tensor>;

    DiagonalGaussianDistribution encode(const Tensor& pixels,
                                        Memory* memory = nullptr) const;   // [B,F,H,W,3] -> [B,f,h,w,C]
    Tensor decode(const Tensor& latents, Memory* memory = nullptr) const;  // and back, not clamped

private:
    using Layer = std::function<Tensor(const Tensor&, Memory*)>;

    std::vector<Layer> encoder_;
    std::vector<Layer> decoder_;
};

}  // namespace reelsmith
