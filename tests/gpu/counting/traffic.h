#pragma once

#include <cstdint>

namespace reelsmith::gpu {

/// The bytes of a GPU's memory that operators have read and written since the first call, on device 0. Each
/// operator that launches something itself counts each of its tensors once, so it is what a perfect cache
/// would leave.
int64_t trafficBytes();

}  // namespace reelsmith::gpu
