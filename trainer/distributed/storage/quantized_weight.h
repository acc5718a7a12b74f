#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// A weight in 8 bits: each output's row is scaled so that its largest magnitude is 127.
struct QuantizedWeight {
    Tensor codes;   ///< int8, in the weight's shape
    Tensor scales;  ///< [rows,1], in the type that the weight is read in

    /// The scales are rounded to `type` first, so that the codes compensate for that. `device` does the work
    /// and holds the scales. The codes are on the device of `weight`.
    static QuantizedWeight of(const Tensor& weight, at::ScalarType type, Device device = at::kCPU);
    Tensor dequantize() const;
};

}  // namespace reelsmith
