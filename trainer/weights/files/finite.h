#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Whether a contiguous tensor on the CPU has no NaN and no infinity. It takes one pass and no memory, and
/// fp8 too, unlike isfinite().
bool isAllFinite(const Tensor& tensor);

}  // namespace reelsmith
