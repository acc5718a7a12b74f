#include "trainer/engine/compute.h"

#include <ATen/Parallel.h>

#include <charconv>

#include "trainer/base/strings.h"

#ifdef REELSMITH_CUDA
#include <ATen/cuda/CUDAContextLight.h>
#endif

namespace reelsmith {
namespace {

struct Gpu {
    std::string name;
    bool hasBf16;
};

#ifdef REELSMITH_CUDA
int countGpus() {
    return c10::cuda::device_count();
}

Gpu prepareGpu(c10::DeviceIndex index) {
    c10::cuda::set_device(index);
    const cudaDeviceProp* properties = at::cuda::getDeviceProperties(index);
    return {properties->name, properties->major >= 8};
}
#else
int countGpus() {
    return 0;
}

Gpu prepareGpu(c10::DeviceIndex /*index*/) {
    throw std::logic_error("this build has no CUDA");
}
#endif

Device chooseDevice(const TextList& names) {
    if (names.size() > 1) throw BadInput("a run uses one device, but {} are listed", names.size());
    const std::string name = names.empty() ? "auto" : asciiLower(trimmed(names[0]));
    if (name == "cpu" || (name == "auto" && countGpus() == 0)) return at::kCPU;

    unsigned index = 0;
    constexpr std::string_view prefix = "cuda:";
    if (name.starts_with(prefix))
        std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
    if (name != "auto" && name != "cuda" && name != fmt::format("{}{}", prefix, index)) {
        throw BadInput("expected auto, cpu or cuda:N, but found \"{}\"", names[0]);
    }
    if (std::cmp_greater_equal(index, countGpus())) {
        throw BadInput("there is no {}: LibTorch sees {}", name, counted(countGpus(), "CUDA device"));
    }
    return {at::kCUDA, static_cast<c10::DeviceIndex>(index)};
}

}  // namespace

Compute Compute::choose(const Config& config) {
    const Device device = config.blame("devices", [&] { return chooseDevice(config.list("devices")); });
    at::globalContext().setAllowTF32CuBLAS(device.is_cuda() && config.flag("train.tf32"));
    at::globalContext().setAllowTF32CuDNN(device.is_cuda() && config.flag("train.tf32"));

    std::string precision = config.text("train.precision");
    std::string detail = counted(at::get_num_threads(), "thread");
    if (device.is_cuda()) {
        const Gpu gpu = prepareGpu(device.index());
        if (precision == "bf16" && !gpu.hasBf16)
            config.reject("train.precision", gpu.name + " has no bf16; use fp16 or fp32");
        if (precision == "auto") precision = gpu.hasBf16 ? "bf16" : "fp16";
        detail = gpu.name;
    }
    if (precision == "auto") precision = "fp32";
    return {device, floatType(precision), detail,
            fmt::format("{} ({}), {}", device.str(), detail, precision)};
}

at::ScalarType floatType(std::string_view name) {
    if (name == "bf16") return at::kBFloat16;
    return name == "fp16" ? at::kHalf : at::kFloat;
}

}  // namespace reelsmith
