#pragma once

// What diffusion transformers over video share. Unlike in diffusers, channels are last and tokens keep their
// grid. Latents are [B,f,h,w,C], and tokens [B,f,rows,cols,width], one for each square patch. Timestep
// embeddings are [B,1,...] by sample, or [B,f,...] by latent frame.

#include <array>

#include "trainer/nn/embeddings.h"

namespace reelsmith {

/// Declares `count` blocks, each a unit of sharding and a layer for layer-wise learning rates.
template <typename Block, typename Sizes>
std::vector<Block> makeBlocks(const Weights& w, int64_t count, const Sizes& sizes) {
    std::vector<Block> blocks;
    blocks.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
        (w / i).markBlock();
        blocks.emplace_back((w / i).asNextLayer(), sizes);
    }
    return blocks;
}

struct PatchOptions {
    int64_t channels;  ///< of the latents
    int64_t width;     ///< of the tokens
    int64_t patchSize;
};

/// A Conv3d whose kernel and stride are (1, patchSize, patchSize).
class PatchEmbedding {
public:
    PatchEmbedding(const Weights& w, const PatchOptions& options);

    Tensor operator()(const Tensor& latents) const;  // -> tokens in fp32

private:
    Parameter weight_;
    Parameter bias_;
    int64_t patchSize_;
};

/// PixArtAlphaTextProjection: two linear layers around a GELU.
class TextProjection {
public:
    TextProjection(const Weights& w, int64_t in, int64_t width);

    Tensor operator()(const Tensor& text) const;  // [S,B,T,in] -> [S,B,T,width]

private:
    Linear linear1_;
    Linear linear2_;
};

/// timesteps [B] or [B,f] -> [B,1,width] or [B,f,width]
Tensor embedTimesteps(const TimestepEmbedding& embedder, const Tensor& timesteps);

/// `(scale_shift_table + temb).chunk(N)`, each shaped to broadcast over tokens. `table` has N × width
/// numbers, and `temb` is [B,1 or f,N or 1,width].
template <size_t N>
std::array<Tensor, N> modulationRows(const Tensor& table, const Tensor& temb) {
    const Tensor sum = table.view({N, -1}) + temb;
    std::array<Tensor, N> rows;
    std::ranges::move(sum.view({sum.size(0), sum.size(1), N, 1, 1, -1}).unbind(2), rows.begin());
    return rows;
}

/// A LayerNorm without weights, times 1 + scale, plus shift.
class AdaLayerNorm {
public:
    explicit AdaLayerNorm(double eps) : eps_(eps) {}

    Tensor operator()(const Tensor& x, const Tensor& shift, const Tensor& scale) const;
    DeferredTensor operator()(ResidualStream& x, const Tensor& shift, const Tensor& scale) const;

private:
    double eps_;
};

/// norm_out, proj_out and unpatchify, with the scale_shift_table at the model's root.
class FinalLayer {
public:
    /// `tableShape` is how the shift and scale [2,width] are stored.
    FinalLayer(const Weights& root, const PatchOptions& options, Shape tableShape, double eps);

    /// tokens, and `temb` from embedTimesteps() -> latents in fp32
    Tensor operator()(const Tensor& hiddenStates, const Tensor& temb) const;

private:
    Parameter scaleShiftTable_;
    AdaLayerNorm normOut_;
    Linear projOut_;
    int64_t patchSize_;
};

/// diffusers' FeedForward with "gelu-approximate".
class GeluFeedForward {
public:
    GeluFeedForward(const Weights& w, int64_t width, int64_t innerWidth);

    /// Ends a block, as ResidualStream::finish() does.
    Tensor finish(ResidualStream& x, const DeferredTensor& normalized, const Tensor& gate) const;

private:
    Linear net0Proj_;
    Linear net2_;
};

/// diffusers' WanRotaryPosEmbed: RoPE over a `grid` [f,rows,cols] of L tokens, as unit complex numbers
/// [L,1,headSize/2].
Tensor ropeFrequencies(int64_t firstFrame, at::IntArrayRef grid, int64_t headSize, Device device);

/// The layers of an attention whose qk_norm is "rms_norm_across_heads".
class QkNormAttention {
public:
    struct Options {
        int64_t width;
        int64_t headSize;
        bool qkvBias;
        double eps;
    };
    QkNormAttention(const Weights& w, const Options& options);

protected:
    Tensors projectAll(const Tensor& x) const { return Linear::applyAll({&toQ_, &toK_, &toV_}, x); }
    // [B,...,width] -> [B,L,heads,headSize]
    Tensor splitHeads(const Tensor& x) const { return x.flatten(1, -2).unflatten(2, {-1, headSize_}); }

    Linear toQ_;
    Linear toK_;
    Linear toV_;
    Linear toOut_;
    RMSNorm normQ_;
    RMSNorm normK_;
    int64_t headSize_;
};

/// The text that tokens attend to: diffusers' encoder_hidden_states and encoder_attention_mask.
struct EncoderStates {
    Tensor hiddenStates;  ///< [S,B,T,width], with S prompts for each sample: see Conditioning
    Tensor mask;          ///< [S,B,T], or undefined
    int64_t switchFrame;  ///< frames from this one on attend to the second prompt, if there is one
    Tensor image;         ///< [B,T,width]: encoder_hidden_states_image, or undefined
};

class CrossAttention : private QkNormAttention {
public:
    /// With `attendsToImage`, the same queries also attend to EncoderStates::image, and the results are
    /// summed.
    CrossAttention(const Weights& w, const Options& options, bool attendsToImage = false);
    using QkNormAttention::Options;

    Tensor operator()(const Tensor& x, const EncoderStates& text) const;
    Tensor operator()(const DeferredTensor& x, const EncoderStates& text) const {
        return x.consume([&](const Tensor& tokens) { return (*this)(tokens, text); });
    }

private:
    struct ImageLayers {
        Linear addKProj;
        Linear addVProj;
        RMSNorm normAddedK;
    };
    std::optional<ImageLayers> image_;
};

}  // namespace reelsmith
