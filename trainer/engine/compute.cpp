#include "trainer/engine/compute.h"

#include <ATen/Parallel.h>
#include <ATen/autocast_mode.h>
#include <malloc.h>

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
    at::globalContext().setAllowTF32CuBLAS(true);
    at::globalContext().setAllowTF32CuDNN(true);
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

/// By default glibc hands each freed activation back to the system, and the next step faults it in again.
void keepFreedMemory() {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);  // the largest that it takes
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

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
    keepFreedMemory();
    const Device device = config.blame("devices", [&] { return chooseDevice(config.list("devices")); });
    const std::string& wanted = config.text("train.precision");
    bool bf16 = wanted == "bf16";
    std::string detail = counted(at::get_num_threads(), "thread");
    if (device.is_cuda()) {
        const Gpu gpu = prepareGpu(device.index());
        if (bf16 && !gpu.hasBf16) config.reject("train.precision", gpu.name + " has no bf16; use fp32");
        bf16 = gpu.hasBf16 && wanted != "fp32";
        detail = gpu.name;
    }
    return {device, bf16 ? at::kBFloat16 : at::kFloat,
            fmt::format("{} ({}), {}", device.str(), detail, bf16 ? "bf16" : "fp32")};
}

Autocast::Autocast(const Compute& compute) : type_(compute.device.type()) {
    if (compute.precision == at::kFloat) return;
    at::autocast::set_autocast_dtype(type_, compute.precision);
    at::autocast::set_autocast_enabled(type_, true);
}

Autocast::~Autocast() {
    at::autocast::set_autocast_enabled(type_, false);
    at::autocast::clear_cache();
}

std::string describeFailure(const std::exception& error) {
    const auto* torchError = dynamic_cast<const c10::Error*>(&error);
    std::string message = torchError == nullptr ? error.what() : torchError->what_without_backtrace();
    const bool outOfMemory = dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
                             dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                             message.find("can't allocate memory") != std::string::npos;
    if (!outOfMemory) return message;
    return "out of memory: lower train.batch_size, data.frames, data.width or data.height (" + message + ")";
}

}  // namespace reelsmith
