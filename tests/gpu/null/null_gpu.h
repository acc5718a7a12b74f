#pragma once

// GPUs that compute nothing, behind the interfaces of CUDA, cuBLAS, cuDNN and NCCL. Their memory is address
// space that cannot be touched, and whatever is read back from it is zero. docs/null-gpu.md has the variables
// that describe them, which are read on first use.

#include <cstdint>

namespace reelsmith::null_gpu {

/// What one GPU has been asked to do since the process began.
struct Counters {
    int64_t launches = 0;  ///< kernels, library calls, fills and copies within the device
    int64_t waits = 0;     ///< of the host, for the device
    int64_t uploadedBytes = 0;
    int64_t uploadedByLastWait = 0;  ///< `uploadedBytes` as it then was
    int64_t downloadedBytes = 0;
    int64_t pageableBytes = 0;  ///< of both, those that are not pinned on the host
    int64_t reservedBytes = 0;
    int64_t peakReservedBytes = 0;
};

Counters counters(int device);

/// On any GPU. It tells which operator has launched.
int64_t launchesOfThisThread();

/// The most host memory that has been pinned at once.
int64_t peakPinnedBytes();

}  // namespace reelsmith::null_gpu
