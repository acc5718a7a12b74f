#pragma once

#include <cstdint>

namespace reelsmith::gpu {

struct Traffic {
    int64_t libtorch = 0;
    int64_t ownKernels = 0;  ///< those that `ops` launches itself
};

/// The bytes of a GPU's memory that operators have read and written since the first call, on device 0. Each
/// operator that launches something itself counts each of its tensors once, so it is what a perfect cache
/// would leave.
Traffic trafficBytes();

}  // namespace reelsmith::gpu
