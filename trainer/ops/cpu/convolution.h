#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

struct Sliding {
    int64_t stride = 1;
    std::array<int64_t, 2> padding{};
    int64_t widthAxes = 1;  ///< with more, they count as one, along which the kernel must be 1 wide
};

/// at::conv2d for x [...,H,W,C] that suitsCpuKernels, and `weight` [out,in,h,w,...]. It takes Winograd's
/// method where that pays. Otherwise it is oneDNN's, with the weights' channels turned last faster than ATen
/// does it.
Tensor cpuConvolution(const Tensor& x, const Tensor& weight, const Tensor& bias, const Sliding& sliding);

}  // namespace reelsmith
