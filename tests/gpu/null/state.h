#pragma once

// What the interfaces share. Everything here may be called from any thread.

#include <cstddef>
#include <functional>

#include "null_gpu.h"

namespace reelsmith::null_gpu {

inline constexpr const char* cardName = "Null GPU";

struct Cards {
    int count = 0;
    int capability = 0;  ///< 89 is 8.9
    size_t totalBytes = 0;

    int multiprocessors() const { return capability == 90 ? 132 : 128; }
    size_t sharedBytesPerBlock() const { return capability == 90 ? 232'448 : 101'376; }
};
const Cards& cards();

/// This thread's.
int& currentDevice();

/// Changes the counters of the current device.
void count(const std::function<void(Counters&)>& change);
void countLaunch();

/// Less what a real card loses to its context.
size_t freeBytes(int device);
/// Null if the device has no room.
void* allocate(int device, size_t bytes);
void release(void* block);

void* reserveAddresses(size_t bytes);

void* allocatePinned(size_t bytes);
void releasePinned(void* block);
bool isPinned(const void* address);

/// Not null, and different each time.
void* newHandle();

}  // namespace reelsmith::null_gpu
