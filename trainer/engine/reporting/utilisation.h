#pragma once

#include "trainer/engine/device/compute.h"

namespace reelsmith {

/// The most that a device can compute in a job's precision, which model FLOP utilisation is a share of.
struct PeakFlops {
    double teraflops = 0;
    std::string origin;  ///< for the log

    /// From `train.peak_tflops`, in a recipe that has it, or from publishedTeraflops().
    static std::optional<PeakFlops> known(const Config& config, const Compute& compute);
    /// By timing a matrix product.
    static PeakFlops measure(const Compute& compute);
};

/// The maker's figure for dense products in bf16 or fp16, by the name that the driver gives a GPU.
std::optional<double> publishedTeraflops(std::string_view gpu);

}  // namespace reelsmith
