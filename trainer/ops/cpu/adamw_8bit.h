#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay);

}  // namespace reelsmith::ops::cpu
