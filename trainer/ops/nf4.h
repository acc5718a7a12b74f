#pragma once

// QLoRA's 4-bit NormalFloat. A tensor is flattened and cut into blocks, of which the last is padded. A packed
// block has a 4-bit code for each element, the earlier of two in a byte's high bits, and then the block's
// largest magnitude in fp32. Codes and magnitudes are those of bitsandbytes, which keeps them apart.

#include <array>

#include "trainer/ops/ceil_div.h"
#include "trainer/ops/cuda/kernels/arguments.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::nf4 {

inline constexpr int64_t blockSize = kernels::nf4BlockSize;
inline constexpr int64_t codeBytes = blockSize / 2;
inline constexpr int64_t blockBytes = codeBytes + sizeof(float);

/// What each code stands for, in a block whose largest magnitude is 1: quantiles of a normal distribution.
inline constexpr std::array<float, kernels::nf4LevelCount> levels{
    -1.0F,          -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.184773430F,
    -0.0910500363F, 0.0F,          0.0795802996F, 0.160930201F,  0.246112302F,  0.337915242F,
    0.440709829F,   0.562617004F,  0.722956836F,  1.0F};

inline int64_t packedBytes(int64_t elements) {
    return ops::ceilDiv(elements, blockSize) * blockBytes;
}

/// The elements to take at once, so that their fp32 copies stay in the CPU's cache, or take little of a GPU.
inline int64_t chunkElements(Device device) {
    return int64_t{1} << (device.is_cpu() ? 17U : 22U);
}

/// Gives packedBytes() bytes, on the device of `weight`. `device` does the work. ops::dequantizeNf4() is the
/// way back.
Tensor quantize(const Tensor& weight, Device device = at::kCPU);

}  // namespace reelsmith::nf4
