#pragma once

#include "trainer/config/config.h"
#include "trainer/nn/autocast.h"

namespace reelsmith {

/// Where and in what precision a job computes.
struct Compute {
    Device device = at::kCPU;
    at::ScalarType precision = at::kFloat;
    std::string hardware;     ///< "NVIDIA H100", or "8 threads"
    std::string description;  ///< "cuda:0 (NVIDIA H100), bf16"

    /// From `devices`, `train.precision` and `train.tf32`. Throws ConfigError for what this machine cannot
    /// do.
    static Compute choose(const Config& config);

    Autocast autocast(Autocast::Casts casts = Autocast::Casts::Discard) const {
        return {device.type(), precision, casts};
    }
};

/// For "fp32", "bf16" or "fp16".
at::ScalarType floatType(std::string_view name);

}  // namespace reelsmith
