#include "trainer/media/decode/nvdec/cuda_context.h"

#include <dlfcn.h>
#include <fmt/format.h>

// All that FFmpeg's header needs of cuda.h, which a build need not have.
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
#define CUDA_VERSION 0
extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
}
#undef CUDA_VERSION

namespace reelsmith {
namespace {

/// It stays loaded, as the driver starts threads.
void* loadDriverLibrary(const char* name, std::string_view advice) {
    void* library = ::dlopen(name, RTLD_LAZY);
    if (library == nullptr) throw NoNvdec(fmt::format("the driver's {} is missing{}", name, advice));
    return library;
}

}  // namespace

struct CudaContext::Driver {
    /// Each returns 0 for success.
    template <typename... Args>
    struct Call {
        Call(void* library, const char* name)
            : call(reinterpret_cast<int (*)(Args...)>(::dlsym(library, name))) {
            if (call == nullptr) throw NoNvdec(fmt::format("the driver has no {}", name));
        }
        bool operator()(Args... args) const { return call(args...) == 0; }

        int (*call)(Args...);
    };

    void* cuda = loadDriverLibrary("libcuda.so.1", "");
    Call<unsigned> init{cuda, "cuInit"};
    Call<int*, int> getDevice{cuda, "cuDeviceGet"};
    Call<CUcontext*, int> retainContext{cuda, "cuDevicePrimaryCtxRetain"};
    Call<int> releaseContext{cuda, "cuDevicePrimaryCtxRelease_v2"};
    Call<CUcontext> pushContext{cuda, "cuCtxPushCurrent_v2"};
    Call<CUcontext*> popContext{cuda, "cuCtxPopCurrent_v2"};
    Call<CUstream*, unsigned> createStream{cuda, "cuStreamCreate"};
    Call<CUstream> destroyStream{cuda, "cuStreamDestroy_v2"};
    int device = 0;
    CUcontext context = nullptr;

    template <typename Work>
    bool inContext(const Work& work) const {
        if (!pushContext(context)) return false;
        const bool isDone = work();
        CUcontext popped = nullptr;
        return popContext(&popped) && isDone;
    }
};

CudaContext::CudaContext(int gpu) {
    ffmpeg::disableLogging();
    loadDriverLibrary("libnvcuvid.so.1", "; a container needs video among its NVIDIA_DRIVER_CAPABILITIES");
    driver_ = std::make_unique<Driver>();
    Driver& driver = *driver_;
    if (!driver.init(0) || !driver.getDevice(&driver.device, gpu) ||
        !driver.retainContext(&driver.context, driver.device))
        throw NoNvdec(fmt::format("the driver cannot open cuda:{}", gpu));
    if (openDevice()) return;
    driver.releaseContext(driver.device);
    throw NoNvdec("FFmpeg was built without it, or cannot use this driver");
}

CudaContext::~CudaContext() {
    driver_->releaseContext(driver_->device);
}

std::shared_ptr<AVBufferRef> CudaContext::openDevice() const {
    constexpr unsigned nonBlocking = 1;  // it does not wait for the default stream, which training uses
    const Driver* driver = driver_.get();
    CUstream stream = nullptr;
    if (!driver->inContext([&] { return driver->createStream(&stream, nonBlocking); })) return nullptr;
    const auto close = [driver, stream](AVBufferRef* device) {
        av_buffer_unref(&device);
        driver->inContext([&] { return driver->destroyStream(stream); });
    };
    const std::shared_ptr<AVBufferRef> device(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA), close);
    if (!device) return nullptr;
    auto* cuda = static_cast<AVCUDADeviceContext*>(reinterpret_cast<AVHWDeviceContext*>(device->data)->hwctx);
    cuda->cuda_ctx = driver->context;
    cuda->stream = stream;
    return av_hwdevice_ctx_init(device.get()) < 0 ? nullptr : device;
}

}  // namespace reelsmith
