#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cuda {

/// A matrix in FP8, scaled as a whole so that its largest magnitude is the format's.
struct Fp8Matrix {
    Tensor codes;
    Tensor scale;  ///< [1] in fp32

    /// `matrix` is in 16 bits, and contiguous, or the transpose of one that is. Its sides are multiples of
    /// 16, but for the rows of a contiguous one. The codes are contiguous. Gradients take e5m2 for its range,
    /// and the rest e4m3.
    static Fp8Matrix of(const Tensor& matrix, at::ScalarType format);
};

/// Whether a product with a result of this size should save more time in FP8 than casting its factors takes.
bool fp8Pays(Device device, int64_t rows, int64_t columns);

/// left [M,K] × right [K,N] + bias, in the dtype of `right`, which is cast on the way.
Tensor fp8Product(const Fp8Matrix& left, const Tensor& right, const Tensor& bias);

}  // namespace reelsmith::ops::cuda
