#include "trainer/recipes/outpaint/anchor_encoder.h"

#include <ATen/core/grad_mode.h>

#include "trainer/models/io/model_files.h"
#include "trainer/models/vision/temporal_projection.h"
#include "trainer/recipes/outpaint/window_source.h"
#include "trainer/weights/state_dict.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

/// One frame of the published encoder, whose global attention then has a bias of 800 MB.
constexpr int64_t maxPatchesPerCall = 4096;

}  // namespace

AnchorEncoder::AnchorEncoder(const Config& config, const ModelSource& source, bool isRandom, Log& log) {
    if (!source.isSet())
        config.reject(
            source.key,
            "must name a SAM encoder, such as hf://facebook/sam-vit-base, unless anchor.enabled is off");
    config.blame(source.key, [&] {
        const fs::path path = source.resolve(log);
        std::optional<TensorFile> file;
        if (!isRandom) file = SamImageEncoder::openWeights(path);
        samConfig_ = file ? SamConfig::of(*file) : SamConfig::read(path);
        if (samConfig_.grid() < TemporalProjection::patch)
            throw BadInput("the encoder gives {0}×{0} features, and at least {1}×{1} are needed",
                           samConfig_.grid(), TemporalProjection::patch);
        encoder_.emplace(Weights(parameters_), samConfig_);
        if (file)
            parameters_.loader().bindPartial(
                *std::move(file), [](const std::string&) { return true; }, "Segment Anything's encoder");
    });
}

Tensor AnchorEncoder::operator()(const Tensor& padded, const Tensor& pixelMask) const {
    const at::NoGradGuard noGrad;
    const int64_t sliceFrames =
        std::max<int64_t>(maxPatchesPerCall / samConfig_.grid() / samConfig_.grid(), 1);
    std::vector<Tensor> features;
    for (int64_t i = 0; i < padded.size(0); ++i) {
        for (const Tensor& frames : padded[i].split(sliceFrames))
            features.push_back((*encoder_)(frames, pixelMask[i]));
    }
    return at::cat(features).unflatten(0, {padded.size(0), -1});
}

Tensor AnchorEncoder::encodeClip(const Tensor& bytes, Device device) const {
    const int side = imageSize();
    const Size size = fittedInto({static_cast<int>(bytes.size(2)), static_cast<int>(bytes.size(1))}, side);
    const auto resize = [&](const Tensor& images) {
        return at::_upsample_bilinear2d_aa(images, {size.height, size.width}, /*align_corners=*/false);
    };
    std::vector<Tensor> frames = bytes.split(1);
    for (Tensor& frame : frames) {
        frame = applyAsNchw(toDevice(frame, device).to(at::kFloat), resize).round().to(at::kByte);
        frame = at::constant_pad_nd(frame, {0, 0, 0, side - size.width, 0, side - size.height});
    }
    const Tensor pixelMask = boxMask({0, 0, size.width, size.height}, {side, side});
    return (*this)(at::cat(frames).unsqueeze(0), toDevice(pixelMask, device).unsqueeze(0));
}

void AnchorEncoder::save(const fs::path& file, at::ScalarType type) const {
    NamedTensors tensors;
    for (const auto& [name, tensor] : stateDict(parameters_, type)) tensors["image_encoder." + name] = tensor;
    writeWeights(file, tensors);
}

}  // namespace reelsmith::outpaint
