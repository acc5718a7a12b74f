// As much of libcuda.so.1 as FFmpeg's NVDEC calls, for one GPU whose memory is the host's.

#include <cstddef>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's
struct CUctx_st {};
struct CUstream_st {};
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int refused = 1;
thread_local int pushedContexts = 0;
CUctx_st theContext;
CUstream_st theStream;

/// CUDA_MEMCPY2D.
struct Copy2d {
    struct Side {
        size_t x;
        size_t y;
        int memoryType;
        char* host;
        char* device;
        void* array;
        size_t pitch;

        char* row(size_t index) const { return (memoryType == 1 ? host : device) + (y + index) * pitch + x; }
    };
    Side from;
    Side to;
    size_t rowBytes;
    size_t rows;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's
extern "C" {

int cuInit(unsigned /*flags*/) {
    return 0;
}

int cuDeviceGet(int* device, int index) {
    *device = index;
    return index == 0 ? 0 : refused;
}

int cuDeviceGetAttribute(int* value, int /*attribute*/, int /*device*/) {
    *value = 512;  // FFmpeg asks only for the alignment of textures
    return 0;
}

int cuGetErrorName(int /*error*/, const char** text) {
    *text = "refused";
    return 0;
}

int cuGetErrorString(int error, const char** text) {
    return cuGetErrorName(error, text);
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int /*device*/) {
    *context = &theContext;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int /*device*/) {
    return 0;
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
    ++pushedContexts;
    return context == &theContext ? 0 : refused;
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
    *context = &theContext;
    return pushedContexts-- > 0 ? 0 : refused;
}

/// Only one that does not wait for the default stream.
int cuStreamCreate(CUstream_st** stream, unsigned flags) {
    *stream = &theStream;
    return pushedContexts > 0 && flags == 1 ? 0 : refused;
}

int cuStreamSynchronize(CUstream_st* stream) {
    return pushedContexts > 0 && stream == &theStream ? 0 : refused;
}

int cuStreamDestroy_v2(CUstream_st* stream) {
    return cuStreamSynchronize(stream);
}

int cuMemcpy2DAsync_v2(const Copy2d* copy, CUstream_st* stream) {
    for (size_t y = 0; y < copy->rows; ++y) std::memcpy(copy->to.row(y), copy->from.row(y), copy->rowBytes);
    return cuStreamSynchronize(stream);
}

int mockRefusal() {
    return refused;
}
}
// NOLINTEND(readability-identifier-naming)
