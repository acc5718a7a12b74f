#pragma once

#include "trainer/base/json.h"
#include "trainer/models/video_transformer.h"

namespace reelsmith {

/// The config of diffusers' WanTransformer3DModel, for all of Wan's tasks. Readers throw BadInput.
struct WanTransformerConfig {
    static constexpr double eps = 1e-6;
    static constexpr int64_t freqDim = 256;     ///< of a timestep's sinusoids
    static constexpr int64_t maskChannels = 4;  ///< one for each frame of a latent frame

    TransformerSizes sizes;
    /// The input is the noisy latents, a mask and the encoded pictures, where it would be the first alone.
    bool takesCondition = false;
    int64_t imageDim = 0;        ///< of CLIP's tokens; 0 takes none
    int64_t posEmbedSeqLen = 0;  ///< CLIP's tokens of the first and the last frame; 0 takes only the first

    int64_t inChannels() const {
        return takesCondition ? 2 * sizes.latentChannels + maskChannels : sizes.latentChannels;
    }
    bool takesLastFrame() const { return posEmbedSeqLen > 0; }

    static WanTransformerConfig fromDiffusers(const JsonFile& json);
    /// The config.json of Wan's own release. Nothing if it leaves sizes out, as one written by hand may.
    static std::optional<WanTransformerConfig> fromOriginal(const JsonFile& json);
    /// From the shapes under diffusers' keys. With 0 `heads`, these have the published size.
    static WanTransformerConfig fromWeights(const TensorFile& file, int64_t heads);

    nlohmann::json toDiffusers() const;
};

}  // namespace reelsmith
