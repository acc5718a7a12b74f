#pragma once

#include <deque>

#include "trainer/models/video_transformer.h"
#include "trainer/nn/dit_layers.h"
#include "trainer/nn/resnet.h"

namespace reelsmith {

/// SANA-Video's linear-attention transformer, with the keys of diffusers' SanaVideoTransformer3DModel. The
/// same weights take a whole video at once, or one chunk after another with no sight of later ones.
class SanaTransformer : public VideoTransformer {
public:
    SanaTransformer(const Weights& root, const TransformerSizes& sizes);

    /// What one block keeps of some frames. Its size does not depend on how many they are.
    struct Trace {
        Tensor products;   ///< [B,heads,D,D]: the sum of each rotated key times its value
        Tensor keys;       ///< [B,heads,D,1]: the sum of the keys
        Tensor lastFrame;  ///< [B,1,h,w,width]: the input of the temporal convolution
    };

    /// The chunks so far. Its tensors are replaced and never changed, so a recomputed block sees what it saw.
    class Past {
    public:
        /// Attention reaches back over at most `mostChunks`, unless that is 0.
        explicit Past(int64_t mostChunks = 0) : mostChunks_(mostChunks) {}

        int64_t frames() const { return frames_; }
        int64_t bytes() const;

    private:
        friend SanaTransformer;
        void add(int64_t frames, std::vector<Trace> traces);

        int64_t mostChunks_;
        int64_t frames_ = 0;
        std::vector<Trace> total_;
        std::deque<std::vector<Trace>> recent_;  // only with a limit
    };

    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Prompts& prompts) const override {
        return (*this)(noisy, timesteps, prompts, Past());
    }
    /// For the chunk that follows `past`.
    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Prompts& prompts,
                      const Past& past) const;
    /// Adds that chunk to `past`, without gradients.
    void remember(const Tensor& chunk, const Tensor& timesteps, const Prompts& prompts, Past& past) const;

private:
    class Block {
    public:
        Block(const Weights& w, const TransformerSizes& sizes);

        struct Context {
            Tensor time;
            Tensor text;
            Tensor mask;
            Tensor turns;
            Trace past;
            int64_t switchFrame;
        };
        /// Fills `own`, unless it is null.
        Tensor operator()(Tensor x, const Context& context, Trace* own) const;

    private:
        Tensor attendLinearly(const Tensor& x, const Context& context, Trace* own) const;
        Tensor feedForward(const Tensor& x, const Tensor& frameBefore, Trace* own) const;

        Parameter table_;
        NormedAttention own_;
        NormedAttention toText_;
        Linear expand_;
        Parameter depthWeight_;
        Parameter depthBias_;
        Linear contract_;
        Parameter temporalWeight_;
    };

    /// The tokens after the last block.
    Tensor throughBlocks(const Tensor& latents, const Tensor& time, const Prompts& prompts, const Past& past,
                         std::vector<Trace>* traces) const;

    int64_t headSize_;
    PatchEmbedding patches_;
    TimestepEmbedding time_;
    Linear timeToBlocks_;
    TextProjection text_;
    RMSNorm textNorm_;
    std::vector<Block> blocks_;
    PatchHead head_;
};

}  // namespace reelsmith
