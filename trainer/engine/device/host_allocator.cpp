#include "trainer/engine/device/host_allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>
#include <malloc.h>

#include <cstdlib>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#endif

namespace reelsmith {
namespace {

/// Aligns inside a plain block. glibc's own aligned allocation asks its heap for more than it hands out, so
/// the hole that a tensor leaves is too small for the next one of the same size.
class HostAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(size_t bytes) override {
        if (bytes == 0) return {nullptr, nullptr, release, at::kCPU};
        auto* block =
            static_cast<unsigned char*>(bytes > PTRDIFF_MAX ? nullptr : std::malloc(bytes + c10::gAlignment));
        TORCH_CHECK_WITH(OutOfMemoryError, block != nullptr, "cannot allocate ", bytes, " bytes on the host");
        const size_t offset = c10::gAlignment - reinterpret_cast<uintptr_t>(block) % c10::gAlignment;
        unsigned char* data = block + offset;
        data[-1] = static_cast<unsigned char>(offset);
        ASAN_POISON_MEMORY_REGION(data + bytes, c10::gAlignment - offset);  // or it would hide an overrun
        return {data, data, release, at::kCPU};
    }

    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }

private:
    static void release(void* data) {
        auto* bytes = static_cast<unsigned char*>(data);
        if (bytes != nullptr) std::free(bytes - bytes[-1]);
    }
};

}  // namespace

void installHostAllocator() {
    // By default glibc hands each freed activation back to the system, and the next step faults it in again.
    mallopt(M_MMAP_THRESHOLD, reusingHeap.mmap);
    mallopt(M_TRIM_THRESHOLD, reusingHeap.trim);
    // Where another malloc stands in for glibc's, the first trim sets glibc's up, and threads must not race
    // to it.
    malloc_trim(0);
    c10::SetCPUAllocator(new HostAllocator,
                         /*priority=*/1);  // never freed: LibTorch's statics may outlive ours
}

void releaseFreedMemory() {
    mallopt(M_MMAP_THRESHOLD, releasingHeap.mmap);
    mallopt(M_TRIM_THRESHOLD, releasingHeap.trim);
}

}  // namespace reelsmith
