#include "trainer/recipes/outpaint/anchor_encoder.h"

#include <ATen/core/grad_mode.h>

#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/vision/temporal_projection.h"
#include "trainer/recipes/outpaint/window_source.h"
#include "trainer/weights/state_dict.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

/// Of one published frame, whose global attention has a bias of 800 MB.
constexpr int64_t patchesAtOnce = 4096;

}  // namespace

AnchorEncoder::AnchorEncoder(const Config& config, Log& log) {
    constexpr auto key = "anchor.encoder";
    if (config.text(key).empty())
        config.reject(
            key, "must name a SAM encoder, such as hf://facebook/sam-vit-base, unless anchor.enabled is off");
    config.blame(key, [&] {
        const fs::path place = resolveModelPath(
            config.text(key), log,
            config.flag("anchor.random_encoder") ? DownloadFilter::configs() : DownloadFilter());
        std::optional<TensorFile> file;
        if (!config.flag("anchor.random_encoder")) file = SamImageEncoder::openWeights(place);
        sizes_ = file ? SamConfig::of(*file) : SamConfig::read(place);
        if (sizes_.grid() < TemporalProjection::patch)
            throw BadInput("the encoder gives {0}×{0} features, and at least {1}×{1} are needed",
                           sizes_.grid(), TemporalProjection::patch);
        encoder_.emplace(Weights(parameters_), sizes_);
        if (file)
            parameters_.loader().bindPartial(
                *std::move(file), [](const std::string&) { return true; }, "Segment Anything's encoder");
    });
}

Tensor AnchorEncoder::operator()(const Tensor& squares, const Tensor& inside) const {
    const at::NoGradGuard noGrad;
    std::vector<Tensor> parts;
    for (int64_t row = 0; row < squares.size(0); ++row) {
        for (const Tensor& frames :
             squares[row].split(std::max<int64_t>(patchesAtOnce / sizes_.grid() / sizes_.grid(), 1)))
            parts.push_back((*encoder_)(frames, inside[row]));
    }
    return at::cat(parts).unflatten(0, {squares.size(0), -1});
}

Tensor AnchorEncoder::ofClip(const Tensor& bytes, Device device) const {
    const Size size = fittedInto({static_cast<int>(bytes.size(2)), static_cast<int>(bytes.size(1))}, side());
    const auto resize = [&](const Tensor& images) {
        return at::_upsample_bilinear2d_aa(images, {size.height, size.width}, /*align_corners=*/false);
    };
    std::vector<Tensor> squares = bytes.split(1);
    for (Tensor& frame : squares) {
        frame = applyAsNchw(toDevice(frame, device).to(at::kFloat), resize).round().to(at::kByte);
        frame = at::constant_pad_nd(frame, {0, 0, 0, side() - size.width, 0, side() - size.height});
    }
    const Tensor inside = maskOf({0, 0, size.width, size.height}, {side(), side()});
    return (*this)(at::cat(squares).unsqueeze(0), toDevice(inside, device).unsqueeze(0));
}

void AnchorEncoder::write(const fs::path& file, at::ScalarType type) const {
    NamedTensors tensors;
    for (const auto& [name, tensor] : stateDict(parameters_, type)) tensors["image_encoder." + name] = tensor;
    writeWeights(file, tensors);
}

}  // namespace reelsmith::outpaint
