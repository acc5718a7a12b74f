#pragma once

// The host's side of 8-bit AdamW, which keeps each moment in one byte, in the blockwise format of
// bitsandbytes.

#include "trainer/ops/adamw_8bit_math.h"
#include "trainer/ops/ceil_div.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::adamw8bit {

inline int64_t blockCount(int64_t elements) {
    return ops::ceilDiv(elements, blockSize);
}

/// Dense near zero, over seven orders of magnitude. The first moment's is signed.
const Codebook& codebook(bool isSigned);

/// The arguments of ops::adamW8bit() as the CPU and CUDA kernels take them.
Arguments makeArguments(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step,
                        double lr, double beta1, double beta2, double eps, double weightDecay);

}  // namespace reelsmith::adamw8bit
