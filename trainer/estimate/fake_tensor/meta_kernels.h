#pragma once

#include <ATen/core/ivalue.h>

#include "trainer/weights/tensor.h"

namespace reelsmith {

using Values = c10::ArrayRef<c10::IValue>;
using Results = std::vector<c10::IValue>;

/// Allocates what an operator's kernel does, results and copies alike, and traces its work.
using MetaKernel = Results (*)(Values arguments);

/// For the costly operators whose Meta kernels exist only in Python, such as "aten::convolution". Else null.
MetaKernel findMetaKernel(std::string_view operation);

/// `left` is [...,M,K] and `result` [...,M,N].
void traceMatmul(const Tensor& left, const Tensor& result);
/// For one operator that is bound by the memory that it reads and writes.
void traceMemoryTraffic(size_t bytes);

}  // namespace reelsmith
