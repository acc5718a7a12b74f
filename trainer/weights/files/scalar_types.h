#pragma once

#include <c10/core/ScalarType.h>

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

at::ScalarType scalarTypeOf(const DTypeInfo& type);

/// Throws std::logic_error for a type that the formats have no name for.
const DTypeInfo& elementTypeOf(at::ScalarType type);

}  // namespace reelsmith
