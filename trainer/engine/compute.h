#pragma once

#include "trainer/config/config.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Where and in what precision a job computes.
struct Compute {
    Device device = at::kCPU;
    at::ScalarType precision = at::kFloat;
    std::string description;  ///< "cuda:0 (NVIDIA H100), bf16"

    /// From `devices` and `train.precision`. Throws ConfigError for what this machine cannot do.
    static Compute choose(const Config& config);
};

/// Mixed precision for a scope. LibTorch keeps its casts of the weights even after autocast is switched
/// off, which would hide the next update from the model, so they are dropped on the way out.
class Autocast {
public:
    explicit Autocast(const Compute& compute);
    Autocast(const Autocast&) = delete;
    Autocast& operator=(const Autocast&) = delete;
    ~Autocast();

private:
    at::DeviceType type_;
};

/// An exception's message for the user: without LibTorch's stack trace, and with advice on memory.
std::string describeFailure(const std::exception& error);

}  // namespace reelsmith
