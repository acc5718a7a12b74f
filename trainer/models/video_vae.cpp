#include "trainer/models/video_vae.h"

namespace reelsmith {
namespace {

/// Where tiles of `tile` start along a `side`, so that they overlap by a quarter or more.
std::vector<int64_t> tileStarts(int64_t side, int64_t tile) {
    if (side <= tile) return {0};
    const int64_t stride = tile - tile / 4;
    const int64_t gaps = (side - tile + stride - 1) / stride;
    std::vector<int64_t> starts(gaps + 1);
    for (int64_t i = 0; i <= gaps; ++i) starts[i] = i * (side - tile) / gaps;
    return starts;
}

/// [length]: low at both ends, where a tile lacks context.
Tensor blendWeights(int64_t length, Device device) {
    const Tensor position = at::arange(length, at::dtype(at::kFloat).device(device)) + 0.5;
    return at::minimum(position, length - position).square();
}

}  // namespace

Shape VideoVae::latentShape(at::IntArrayRef clip) const {
    const LatentFormat latent = format();
    return {latent.latentFrames(clip[0]), clip[1] / latent.spatialCompression,
            clip[2] / latent.spatialCompression, latent.channels};
}

Tensor StreamingDecoder::decode(const Tensor& latents, Chunk chunk) {
    const Tensor raw = vae_->denormalize(latents);
    const Device device = raw.device();
    const int64_t scale = vae_->format().spatialCompression;
    const int64_t longerSide = std::max(raw.size(2), raw.size(3));
    const int64_t tile = tileSize_ == 0 ? longerSide : std::max<int64_t>(tileSize_ / scale, 4);
    const auto decodeTile = [&](int64_t top, int64_t left) {
        VideoVae::Decoder& decoder = decoders_[{top, left}];
        if (!decoder) decoder = vae_->makeDecoder();
        Tensor pixels = decoder(raw.slice(2, top, top + tile).slice(3, left, left + tile));
        if (chunk == Chunk::Last) decoder = nullptr;
        return pixels;
    };
    if (tile >= longerSide) return decodeTile(0, 0);

    Tensor sum;
    const Tensor totalWeight = at::zeros({scale * raw.size(2), scale * raw.size(3), 1}, raw.options());
    for (const int64_t top : tileStarts(raw.size(2), tile)) {
        for (const int64_t left : tileStarts(raw.size(3), tile)) {
            const Tensor pixels = decodeTile(top, left);
            const Tensor weight =
                (blendWeights(pixels.size(2), device).unsqueeze(1) * blendWeights(pixels.size(3), device))
                    .unsqueeze(2);
            const auto region = [&](const Tensor& whole) {
                return whole.narrow(-3, scale * top, pixels.size(2)).narrow(-2, scale * left, pixels.size(3));
            };
            if (!sum.defined())
                sum = at::zeros({pixels.size(0), pixels.size(1), totalWeight.size(0), totalWeight.size(1), 3},
                                raw.options());
            region(sum).addcmul_(pixels, weight);
            region(totalWeight).add_(weight);
        }
    }
    return sum.div_(totalWeight);
}

}  // namespace reelsmith
