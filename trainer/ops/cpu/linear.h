#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

/// Products in fp32 go to oneDNN's brgemm kernel where that beats MKL: for narrow layers, and for all on an
/// AMD processor.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Through that kernel on any processor.
Tensor blockedLinear(const Tensor& x, const Tensor& weight, const Tensor& bias);

}  // namespace reelsmith::ops::cpu
