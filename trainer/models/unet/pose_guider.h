#pragma once

#include "trainer/nn/motion_module.h"

namespace reelsmith {

/// The defaults are RealisDance's.
struct PoseGuiderConfig {
    int64_t controls = 3;
    Shape widths{16, 32, 96, 256};  ///< for each control; the picture is halved from each to the next
    Shape unetWidths{320, 640, 1280, 1280};
    int64_t groups = 32;  ///< of the motion modules' norms
    std::optional<MotionOptions> motion;
};

/// Turns pictures of a pose into residuals for a UNet. Each control has a backbone of its own, and a gate
/// decides at each place how much of it counts. A new one gives zeros.
class PoseGuider {
public:
    PoseGuider(const Weights& w, const PoseGuiderConfig& config);

    /// [B,F,H,W,3*controls] in [0,1] -> a residual for after the UNet's conv_in, and one for each down block
    std::vector<Tensor> operator()(const Tensor& controls) const;

private:
    /// Its initial weights keep the signal's variance, as nothing here normalises.
    class ConvSiLU {
    public:
        ConvSiLU(const Weights& w, int64_t in, int64_t out, const ConvOptions& options);
        Tensor operator()(const Tensor& x) const { return at::silu(conv_(x)); }

    private:
        Conv2d conv_;
    };

    struct Block {
        std::vector<ConvSiLU> layers;
        std::optional<MotionModule> motion;
        Linear out;
    };

    static Tensor runSequential(const std::vector<ConvSiLU>& layers, const Tensor& x);

    std::vector<ConvSiLU> backbone_;
    ConvSiLU gateLayer0_;
    Conv2d gateLayer2_;
    std::vector<Block> blocks_;
};

}  // namespace reelsmith
