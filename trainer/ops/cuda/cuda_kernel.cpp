#include "trainer/ops/cuda/cuda_kernel.h"

#include <fmt/format.h>

#ifdef REELSMITH_CUDA
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

namespace reelsmith {
namespace {

/// The driver is loaded on demand, so that the program also starts on machines without one.
template <typename Function>
Function* fromDriver(const char* name) {
    static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
    void* function = driver == nullptr ? nullptr : ::dlsym(driver, name);
    if (function == nullptr) throw std::runtime_error(fmt::format("the CUDA driver has no {}", name));
    return reinterpret_cast<Function*>(function);
}

#define REELSMITH_DRIVER(function, ...)                                     \
    do {                                                                    \
        static const auto call = fromDriver<decltype(function)>(#function); \
        check(call(__VA_ARGS__), #function);                                \
    } while (false)

void check(CUresult result, const char* action) {
    if (result == CUDA_SUCCESS) return;
    const char* reason = "unknown error";
    fromDriver<decltype(cuGetErrorString)>("cuGetErrorString")(result, &reason);
    throw std::runtime_error(
        fmt::format("{} failed: {}", action, reason == nullptr ? "unknown error" : reason));
}

void check(nvrtcResult result) {
    if (result != NVRTC_SUCCESS)
        throw std::runtime_error(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
}

template <typename GetSize, typename Get>
std::string fetch(nvrtcProgram program, GetSize getSize, Get get) {
    size_t size = 0;
    check(getSize(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
}

}  // namespace

std::string CudaKernel::compile(int capability) const {
    nvrtcProgram program = nullptr;
    check(nvrtcCreateProgram(&program, source_, name_, 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
    const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
    const std::array options{architecture.c_str(), "--std=c++17"};
    if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
        throw std::runtime_error(
            fmt::format("cannot compile {} for sm_{}: {}", name_, capability,
                        fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()));
    }
    return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

void CudaKernel::launch(Device device, int64_t groups, int threadsPerGroup, void* parameter) {
    // The driver works in the thread's current context, which LibTorch has made if it holds tensors there.
    const c10::DeviceGuard onDevice(device);
    const std::scoped_lock lock(mutex_);
    void*& function = functions_[device.index()];
    if (function == nullptr) {
        const cudaDeviceProp* properties = at::cuda::getDeviceProperties(device.index());
        CUmodule loaded = nullptr;
        CUfunction found = nullptr;
        REELSMITH_DRIVER(cuModuleLoadData, &loaded,
                         compile(10 * properties->major + properties->minor).data());
        REELSMITH_DRIVER(cuModuleGetFunction, &found, loaded, name_);
        function = found;
    }
    REELSMITH_DRIVER(cuLaunchKernel, static_cast<CUfunction>(function), static_cast<unsigned>(groups), 1, 1,
                     threadsPerGroup, 1, 1, 0, c10::cuda::getCurrentCUDAStream().stream(), &parameter,
                     nullptr);
}

}  // namespace reelsmith

#else

namespace reelsmith {

std::string CudaKernel::compile(int /*capability*/) const {
    throw std::logic_error(fmt::format("this build has no CUDA to compile {} with: {:.40}", name_, source_));
}

void CudaKernel::launch(Device /*device*/, int64_t /*groups*/, int /*threadsPerGroup*/, void* /*parameter*/) {
    compile(0);
}

}  // namespace reelsmith

#endif
