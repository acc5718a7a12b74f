#pragma once

#include <memory>

#include "trainer/weights/weights.h"

namespace reelsmith {

/// The sizes of a transformer that predicts the flow of video latents.
struct TransformerSizes {
    enum class Family : uint8_t { Sana, Wan };

    Family family = Family::Sana;
    int64_t width = 0;
    int64_t headSize = 0;
    int64_t layers = 0;
    int64_t hidden = 0;  ///< of the feed-forward layers
    int64_t channels = 16;
    int64_t textWidth = 0;

    static constexpr int64_t codeWidth = 256;  ///< of a timestep's sinusoids

    std::string_view name() const { return family == Family::Sana ? "SANA-Video" : "Wan 2.1"; }
};

/// What a batch of videos is to show.
struct Prompts {
    /// [S,B,T,D], in which rows of zeros are padding. With S = 2, the second takes over at `switchFrame`.
    Tensor text;
    int64_t switchFrame = 0;  ///< in latent frames

    static Prompts of(const Tensor& embeddings) { return {embeddings.unsqueeze(0)}; }
};

class VideoTransformer {
public:
    VideoTransformer() = default;
    VideoTransformer(const VideoTransformer&) = delete;
    VideoTransformer& operator=(const VideoTransformer&) = delete;
    virtual ~VideoTransformer() = default;

    /// noisy [B,F,H,W,C] and timesteps [B] from 0 to 1000 -> noise less clean latents, in fp32
    virtual Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Prompts& prompts) const = 0;
};

/// With the keys of diffusers.
std::unique_ptr<VideoTransformer> makeTransformer(const Weights& root, const TransformerSizes& sizes);

}  // namespace reelsmith
