#pragma once

#include "trainer/base/io/files.h"
#include "trainer/nn/layers.h"

namespace reelsmith {

/// The defaults are ViT-B's.
struct SamConfig {
    int64_t side = 1024;  ///< of the square picture, in pixels
    int64_t patch = 16;
    int64_t width = 768;
    int64_t mlpWidth = 3072;
    int64_t heads = 12;
    int64_t blocks = 12;
    int64_t window = 14;  ///< in patches
    Shape globalBlocks{2, 5, 8, 11};
    int64_t channels = 256;  ///< of the result

    int64_t grid() const { return side / patch; }

    /// From transformers' config.json in `folder`.
    static SamConfig read(const fs::path& folder);
    /// From the shapes in what SamImageEncoder::openWeights() gave, since the original file has no config.
    static SamConfig of(const TensorFile& weights);
};

/// The image encoder of Segment Anything, with the keys under `image_encoder` in the original file.
class SamImageEncoder {
public:
    SamImageEncoder(const Weights& w, const SamConfig& config);

    /// The encoder's part of an original file, or of transformers' file or folder. Throws BadInput.
    static TensorFile openWeights(const fs::path& path);

    /// Bytes [N,side,side,3] -> [N,grid,grid,channels]. `inside` [N,side,side,1] is 0 on the padding.
    Tensor operator()(const Tensor& bytes, const Tensor& inside) const;

private:
    /// Attention within square windows, with decomposed relative position embeddings, and an MLP.
    class Block {
    public:
        Block(const Weights& w, const SamConfig& config, int64_t window);
        Tensor operator()(const Tensor& x) const;  // [N,grid,grid,C]

    private:
        Tensor windowAttention(const Tensor& windows) const;  // [N,window,window,C]

        int64_t window_;
        int64_t heads_;
        LayerNorm norm1_;
        Linear qkv_;
        Parameter relPosH_;
        Parameter relPosW_;
        Linear proj_;
        LayerNorm norm2_;
        Linear lin1_;
        Linear lin2_;
    };

    Conv2d patchEmbed_;
    Parameter posEmbed_;
    std::vector<Block> blocks_;
    Conv2d neck0_;
    LayerNorm neck1_;
    Conv2d neck2_;
    LayerNorm neck3_;
};

}  // namespace reelsmith
