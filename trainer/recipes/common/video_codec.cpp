#include "trainer/recipes/common/video_codec.h"

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/models/io/model_files.h"
#include "trainer/nn/dit_layers.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

Tensor perChannel(const std::vector<double>& values, Device device) {
    return toDevice(at::tensor(values).to(at::kFloat), device);
}

/// Where tiles of `tile` start along a `side`, so that they overlap by a quarter or more.
std::vector<int64_t> tileStarts(int64_t side, int64_t tile) {
    if (side <= tile) return {0};
    const int64_t stride = tile - tile / 4;
    const int64_t gaps = (side - tile + stride - 1) / stride;
    std::vector<int64_t> starts(gaps + 1);
    for (int64_t i = 0; i <= gaps; ++i) starts[i] = i * (side - tile) / gaps;
    return starts;
}

/// [length]: low at both ends, where a tile lacks what lies beyond it.
Tensor trustAlong(int64_t length, Device device) {
    const Tensor place = at::arange(length, at::dtype(at::kFloat).device(device)) + 0.5;
    return at::minimum(place, length - place).square();
}

}  // namespace

VideoCodec::VideoCodec(const fs::path& place)
    : sizes_(findConfig(place) ? WanVaeConfig::read(findConfig(place)->parent_path()) : WanVaeConfig()),
      vae_(Weights(parameters_), sizes_) {
    parameters_.loader().bindPartial(
        AutoencoderKLWan::openWeights(place, sizes_), [](const std::string&) { return true; },
        "Wan 2.1's autoencoder");
}

ClipRequirements VideoCodec::needs() const {
    return {.sizeMultiple = static_cast<int>(patchSide * sizes_.latentFormat().spatialCompression),
            .frameStep = static_cast<int>(sizes_.latentFormat().temporalCompression),
            .frameOffset = 1,
            .latentChannels = static_cast<int>(sizes_.zDim)};
}

Shape VideoCodec::latentShape(at::IntArrayRef pixels) const {
    return {sizes_.latentFormat().latentFrames(pixels[0]),
            pixels[1] / sizes_.latentFormat().spatialCompression,
            pixels[2] / sizes_.latentFormat().spatialCompression, sizes_.zDim};
}

Tensor VideoCodec::encode(const Tensor& pixels) const {
    AutoencoderKLWan::FeatureCache memory;
    Tensors means{vae_.encode(pixels.slice(1, 0, 1), &memory).mean};
    for (int64_t first = 1; first < pixels.size(1); first += sizes_.latentFormat().temporalCompression)
        means.push_back(
            vae_.encode(pixels.narrow(1, first, sizes_.latentFormat().temporalCompression), &memory).mean);
    return at::cat(means, 1);
}

CachedEncoder VideoCodec::encoder() {
    return {latentMeanName, &parameters_, "AutoencoderKLWan 1", [this](const Tensor& pixels) {
                return NamedTensors{{latentMeanName, encode(pixels.unsqueeze(0))[0]}};
            }};
}

Tensor VideoCodec::normalised(const Tensor& latents) const {
    return (latents - perChannel(sizes_.latentsMean, latents.device())) /
           perChannel(sizes_.latentsStd, latents.device());
}

Tensor VideoCodec::Stream::decode(const Tensor& latents, Piece piece) {
    const WanVaeConfig& sizes = codec_->sizes_;
    const Device device = latents.device();
    const Tensor raw =
        at::addcmul(perChannel(sizes.latentsMean, device), latents, perChannel(sizes.latentsStd, device));
    const int64_t scale = sizes.latentFormat().spatialCompression;
    const int64_t tile =
        tile_ == 0 ? std::max(raw.size(2), raw.size(3)) : std::max<int64_t>(tile_ / scale, 4);
    const auto decodeTile = [&](int64_t top, int64_t left) {
        Tensors frames = raw.slice(2, top, top + tile).slice(3, left, left + tile).split(1, 1);
        for (Tensor& frame : frames) frame = codec_->vae_.decode(frame, &memories_[{top, left}]);
        if (piece == Piece::Last) memories_.erase({top, left});
        return at::cat(frames, 1);
    };
    if (tile >= std::max(raw.size(2), raw.size(3))) return decodeTile(0, 0);

    Tensor sum;
    const Tensor trusts = at::zeros({scale * raw.size(2), scale * raw.size(3), 1}, raw.options());
    for (const int64_t top : tileStarts(raw.size(2), tile)) {
        for (const int64_t left : tileStarts(raw.size(3), tile)) {
            const Tensor pixels = decodeTile(top, left);
            const Tensor trust =
                (trustAlong(pixels.size(2), device).unsqueeze(1) * trustAlong(pixels.size(3), device))
                    .unsqueeze(2);
            const auto within = [&](const Tensor& whole) {
                return whole.narrow(-3, scale * top, pixels.size(2)).narrow(-2, scale * left, pixels.size(3));
            };
            if (!sum.defined())
                sum = at::zeros({pixels.size(0), pixels.size(1), trusts.size(0), trusts.size(1), 3},
                                raw.options());
            within(sum).addcmul_(pixels, trust);
            within(trusts).add_(trust);
        }
    }
    return sum.div_(trusts);
}

}  // namespace reelsmith
