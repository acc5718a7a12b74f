#pragma once

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// How a tensor starts when no file holds it, as in torch.nn.init.
struct Init {
    /// TruncatedNormal is cut at one standard deviation.
    enum class Distribution : uint8_t { Normal, Uniform, TruncatedNormal };

    double mean = 0;
    double std = 0;
    std::function<Tensor()> formula;  ///< in place of a random draw
    Distribution distribution = Distribution::Normal;

    static Init zeros() { return {}; }
    static Init ones() { return {.mean = 1}; }
    /// With the standard deviation that PyTorch gives a layer of this fan-in.
    static Init forFanIn(int64_t fanIn);

    /// In fp32, on the CPU.
    Tensor sample(const Shape& shape, Seed seed) const;
};

}  // namespace reelsmith
