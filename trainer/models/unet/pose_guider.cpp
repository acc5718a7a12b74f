#include "trainer/models/unet/pose_guider.h"

#include <cmath>

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

namespace {

ConvOptions withVariancePreservingInit(ConvOptions options, int64_t in) {
    const int64_t fanIn = in / options.groups * options.kernel * options.kernel;
    options.init = Init{.std = std::sqrt(2.5 / static_cast<double>(fanIn))};
    return options;
}

}  // namespace

PoseGuider::ConvSiLU::ConvSiLU(const Weights& w, int64_t in, int64_t out, const ConvOptions& options)
    : conv_(w, in, out, withVariancePreservingInit(options, in)) {}

PoseGuider::PoseGuider(const Weights& w, const PoseGuiderConfig& config)
    : gateLayer0_(w / "gate_module.gate_layer" / 0, config.controls * config.widths.back(),
                  config.widths.back() / 2, {.kernel = 3}),
      gateLayer2_(w / "gate_module.gate_layer" / 2, config.widths.back() / 2, config.controls,
                  {.kernel = 7}) {
    const Weights backbone = w / "backbone";
    backbone.markBlock();
    (w / "gate_module").markBlock();
    int64_t width = config.controls * config.widths.front();
    backbone_.emplace_back(backbone / "conv_in", 3 * config.controls, width,
                           ConvOptions{.groups = config.controls});
    for (int64_t i = 1; i < std::ssize(config.widths); ++i) {
        const int64_t out = config.controls * config.widths[i];
        backbone_.emplace_back(backbone / "blocks" / (2 * i - 2), width, width,
                               ConvOptions{.groups = config.controls});
        backbone_.emplace_back(backbone / "blocks" / (2 * i - 1), width, out,
                               ConvOptions{.stride = 2, .groups = config.controls});
        width = out;
    }

    const int64_t last = std::ssize(config.unetWidths);
    for (int64_t i = 0; i <= last; ++i) {
        const int64_t out = config.unetWidths[std::max<int64_t>(i - 1, 0)];
        const Weights block = w / fmt::format("blocks_{}", i);
        block.markBlock();
        std::vector<ConvSiLU> layers{ConvSiLU(
            block / 0, width, out, {.kernel = i == 0 ? 1 : 3, .stride = i == 0 || i == last ? 1 : 2})};
        if (i > 0) layers.emplace_back(block / 2, out, out, ConvOptions{.kernel = 3});
        std::optional<MotionModule> motion;
        if (config.motion) motion.emplace(w / "motion_modules" / i, out, config.groups, *config.motion);
        blocks_.push_back({std::move(layers), std::move(motion),
                           Linear(w / fmt::format("block_{}_out_proj", i), out, out,
                                  {.initMode = InitMode::Zero, .asConvolution = true})});
        width = out;
    }
}

Tensor PoseGuider::runSequential(const std::vector<ConvSiLU>& layers, const Tensor& x) {
    return checkpointBlock({x}, [&layers](const Tensors& in) {
        Tensor y = in[0];
        for (const ConvSiLU& layer : layers) y = layer(y);
        return y;
    });
}

std::vector<Tensor> PoseGuider::operator()(const Tensor& controls) const {
    Tensor x = checkpointBlock({runSequential(backbone_, controls)}, [this](const Tensors& in) {
        const Tensor gates = at::sigmoid(gateLayer2_(gateLayer0_(in[0])));  // [B,F,h,w,controls]
        return (in[0].unflatten(-1, {gates.size(-1), -1}) * gates.unsqueeze(-1)).flatten(-2);
    });
    std::vector<Tensor> residuals;
    for (const auto& [layers, motion, out] : blocks_) {
        x = runSequential(layers, x);
        if (motion && x.size(1) > 1) x = (*motion)(x);
        residuals.push_back(out(x));
    }
    return residuals;
}

}  // namespace reelsmith
