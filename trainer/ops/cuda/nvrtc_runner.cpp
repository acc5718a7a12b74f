#include "trainer/ops/cuda/nvrtc_runner.h"

#include <fmt/format.h>

#include <future>
#include <mutex>

#include "kernelSource.h"
#include "trainer/base/io/files.h"
#include "trainer/formats/io/mapped_file.h"

#ifdef REELSMITH_CUDA
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>

namespace reelsmith::ops::cuda {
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

/// Compiling takes seconds, so the code is kept in the cache folder.
class MachineCode {
public:
    explicit MachineCode(int capability) : capability_(capability) {
        int major = 0;
        int minor = 0;
        check(nvrtcVersion(&major, &minor));
        file_ = cacheFolder() / "kernels" /
                fmt::format("sm_{}-nvrtc{}.{}-{:016x}.cubin", capability, major, minor,
                            std::hash<std::string_view>()(kernelSource));
    }

    CUmodule load() const {
        try {
            return loadModule(MappedFile(file_).bytes().data());
        } catch (const std::exception&) {  // not there yet, or damaged
            const std::string code = compileKernels(capability_);
            keep(code);
            return loadModule(code.data());
        }
    }

private:
    static CUmodule loadModule(const void* code) {
        CUmodule loaded = nullptr;
        REELSMITH_DRIVER(cuModuleLoadData, &loaded, code);
        return loaded;
    }

    void keep(const std::string& code) const try {
        fs::create_directories(file_.parent_path());
        writeAtomically(file_, code);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next start compiles again
    }

    int capability_;
    fs::path file_;
};

class NvrtcRunner final : public KernelRunner {
public:
    explicit NvrtcRunner(Device device) : device_(device) {}

    void run(const LaunchRequest& request) override {
        const c10::DeviceGuard onDevice(device_);
        makeContextCurrent();
        void* arguments = const_cast<void*>(request.arguments);  // which the driver copies
        REELSMITH_DRIVER(cuLaunchKernel, function(request.kernel), static_cast<unsigned>(request.blocks), 1,
                         1, request.threads, 1, 1, 0, c10::cuda::getCurrentCUDAStream().stream(), &arguments,
                         nullptr);
    }

    int capability() const override {
        const cudaDeviceProp* properties = at::cuda::getDeviceProperties(device_.index());
        return 10 * properties->major + properties->minor;
    }

private:
    /// The driver works in the thread's context. Autograd's thread has none before its first call to the
    /// runtime, which may come after ours.
    void makeContextCurrent() const {
        CUcontext context = nullptr;
        REELSMITH_DRIVER(cuCtxGetCurrent, &context);
        if (context != nullptr) return;
        CUdevice handle = 0;
        REELSMITH_DRIVER(cuDeviceGet, &handle, device_.index());
        REELSMITH_DRIVER(cuDevicePrimaryCtxRetain, &context, handle);
        REELSMITH_DRIVER(cuCtxSetCurrent, context);
    }

    CUfunction function(Kernel kernel) {
        const std::scoped_lock lock(mutex_);
        if (!module_.valid())  // a failure is kept too, and not compiled again
            module_ = std::async(std::launch::deferred, [this] { return MachineCode(capability()).load(); });
        CUfunction& found = functions_[kernel];
        if (found == nullptr) REELSMITH_DRIVER(cuModuleGetFunction, &found, module_.get(), nameOf(kernel));
        return found;
    }

    Device device_;
    std::mutex mutex_;
    std::shared_future<CUmodule> module_;
    std::map<Kernel, CUfunction> functions_;
};

}  // namespace

std::string compileKernels(int capability) {
    nvrtcProgram program = nullptr;
    check(nvrtcCreateProgram(&program, kernelSource, "kernels.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
    const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
    const std::array options{architecture.c_str(), "--std=c++17"};
    if (nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
        throw std::runtime_error(
            fmt::format("cannot compile the kernels for sm_{}: {}", capability,
                        fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()));
    }
    return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

KernelRunner& nvrtcRunner(Device device) {
    TORCH_CHECK(device.is_cuda(), "a CUDA kernel is given a tensor on ", device);
    static std::mutex mutex;
    static std::map<c10::DeviceIndex, NvrtcRunner> runners;
    const c10::DeviceIndex index = device.has_index() ? device.index() : c10::cuda::current_device();
    const std::scoped_lock lock(mutex);
    return runners.try_emplace(index, Device(at::kCUDA, index)).first->second;
}

}  // namespace reelsmith::ops::cuda

#else

namespace reelsmith::ops::cuda {

std::string compileKernels(int /*capability*/) {
    throw std::logic_error("this build has no CUDA");
}

KernelRunner& nvrtcRunner(Device /*device*/) {
    throw std::logic_error("this build has no CUDA");
}

}  // namespace reelsmith::ops::cuda

#endif
