#pragma once

// The CPU's fused norms and activations, which take a pass or two over memory, and save only their input.
// Each is an autograd function over a forward and a backward kernel, `reelsmith_fused::NAME` and
// `NAME_backward`.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::fused {

/// Whether the kernels can take `x`. If not, the functions below call the reference.
bool supports(const Tensor& x);

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps);
Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps);
Tensor geluTanh(const Tensor& x);
Tensor geglu(const Tensor& x);

}  // namespace reelsmith::ops::fused
