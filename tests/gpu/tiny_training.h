#pragma once

#include "tiny_models.h"
#include "trainer/diffusion/noise_schedule.h"
#include "trainer/optim/adamw.h"
#include "trainer/optim/ema.h"

namespace reelsmith::gpu {

/// A text-to-video step on one fixed batch, from bytes on the host to the moving average, with all three
/// networks training. It stands in for the engine, which needs FFmpeg.
class TinyTraining {
public:
    struct Options {
        Device device = at::kCPU;
        at::ScalarType precision = at::kFloat;
        bool recompute = false;
        bool eightBit = false;
        double dropout = 0;  ///< its masks differ from one kind of device to another
    };
    explicit TinyTraining(const Options& options);

    /// Both are on the device.
    struct Metrics {
        Tensor loss;
        Tensor gradientNorm;
    };
    Metrics computeGradients(double lossScale);
    void update();
    void skipUpdate() { optimizer_.dropGradients(); }

private:
    Tensor loss() const;
    NamedTensors trained() const;

    Options options_;
    Tiny<UNet3d> unet_;
    Tiny<AutoencoderKl> vae_;
    Tiny<ClipText> text_;
    NoiseSchedule schedule_;
    AdamW optimizer_;
    Ema average_;
};

}  // namespace reelsmith::gpu
