#include "trainer/engine/device/compute.h"

#include <ATen/Parallel.h>
#include <sys/resource.h>

#include <charconv>

#include "trainer/base/text/strings.h"
#include "trainer/ops/cuda/self_check.h"

#ifdef REELSMITH_CUDA
#include <ATen/cuda/CUDAContextLight.h>

#include "trainer/config/values/device_names.h"
#include "trainer/engine/device/launch_options.h"
#endif

namespace reelsmith {
namespace {

struct Gpu {
    std::string name;
    int capability;  ///< such as 90

    bool hasBf16() const { return capability >= 80; }
};

#ifdef REELSMITH_CUDA
int countGpus() {
    return c10::cuda::device_count();
}

Gpu prepareGpu(c10::DeviceIndex index) {
    c10::cuda::set_device(index);
    const cudaDeviceProp* properties = at::cuda::getDeviceProperties(index);
    return {properties->name, 10 * properties->major + properties->minor};
}
#else
int countGpus() {
    return 0;
}

Gpu prepareGpu(c10::DeviceIndex /*index*/) {
    throw std::logic_error("this build has no CUDA");
}
#endif

Device deviceNamed(const std::string& given) {
    const std::string name = canonicalDeviceName(given);
    if (name == "cpu") return at::kCPU;
    unsigned index = 0;
    constexpr std::string_view prefix = "cuda:";
    if (name.starts_with(prefix))
        std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
    if (name == "auto") throw BadInput("auto cannot be one of a list");
    if (name != fmt::format("{}{}", prefix, index))
        throw BadInput("expected auto, cpu or cuda:N, but found \"{}\"", given);
    if (std::cmp_greater_equal(index, countGpus()))
        throw BadInput("there is no {}: LibTorch sees {}", name, pluralize(countGpus(), "CUDA device"));
    return {at::kCUDA, static_cast<c10::DeviceIndex>(index)};
}

std::vector<Device> devicesNamed(const TextList& names) {
    std::vector<Device> devices;
    if (isAuto(names)) {
        for (int gpu = 0; gpu < countGpus(); ++gpu) devices.emplace_back(at::kCUDA, gpu);
        if (devices.empty()) devices.emplace_back(at::kCPU);
        return devices;
    }
    for (const std::string& name : names) {
        const Device device = devices.emplace_back(deviceNamed(name));
        if (device.type() != devices.front().type()) throw BadInput("a run cannot mix the CPU and GPUs");
        if (device.is_cuda() && std::ranges::count(devices, device) > 1)
            throw BadInput("{} is listed twice, but a GPU takes one rank", device.str());
    }
    return devices;
}

/// Each rank has a socket to every other, again under `hybrid`, and a few files of its own.
void expectFilesForThreads(int64_t ranks) {
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    if (const int64_t needed = 2 * ranks * (ranks + 8); std::cmp_greater(needed, files.rlim_max)) {
        throw BadInput(
            "{} as threads may need {} open files, but `ulimit -Hn` is {}; list fewer, or set "
            "parallel.ranks to processes",
            pluralize(ranks, "rank"), formatCount(needed), files.rlim_max);
    }
}

Device chooseDevice(const Config& config, const WorldInfo& world) {
    // Slurm can show each task only the GPU that is its own.
    if (world.size > 1 && countGpus() == 1 && std::ranges::all_of(config.list("devices"), isCudaName))
        return {at::kCUDA, 0};
    const std::vector<Device> devices = listDevices(config);
    if (devices.front().is_cpu() || countGpus() == 1) return devices.front();
    if (world.localRank >= std::ssize(devices)) {
        config.reject("devices",
                      fmt::format("comes to {}, but {} were started on this machine",
                                  pluralize(std::ssize(devices), "GPU"), pluralize(world.localSize, "rank")));
    }
    return devices[world.localRank];
}

Compute computeOn(Device device, const std::optional<Gpu>& gpu, const Config& config,
                  const WorldInfo& world) {
    std::string precision = config.text("train.precision");
    if (gpu && precision == "bf16" && !gpu->hasBf16())
        config.reject("train.precision", gpu->name + " has no bf16; use fp16 or fp32");
    if (gpu && precision == "auto") precision = gpu->hasBf16() ? "bf16" : "fp16";
    if (precision == "auto") precision = "fp32";
    const std::string detail = gpu ? gpu->name : pluralize(at::get_num_threads(), "thread");
    const std::string where = world.size == 1
                                  ? fmt::format("{} ({})", device.str(), detail)
                                  : fmt::format("{} × {}, {}", world.size, device.is_cpu() ? "cpu" : detail,
                                                config.text("parallel.strategy"));
    return {device,
            parseDtype(precision),
            world,
            detail,
            fmt::format("{}, {}", where, precision),
            gpu ? gpu->capability : 0};
}

}  // namespace

std::vector<Device> listDevices(const Config& config) {
    return config.blame("devices", [&] {
        std::vector<Device> devices = devicesNamed(config.list("devices"));
        const bool areThreads = devices.front().is_cpu() && LaunchOptions::from(config).usesThreads(at::kCPU);
        if (areThreads && devices.size() > 1 && !detectLaunch()) expectFilesForThreads(std::ssize(devices));
        return devices;
    });
}

bool asksForGpus(const Config& config) {
    return std::ranges::any_of(config.list("devices"), isCudaName) || listDevices(config).front().is_cuda();
}

Compute Compute::choose(const Config& config, const WorldInfo& world) {
    const Device device = chooseDevice(config, world);
    at::globalContext().setBenchmarkCuDNN(device.is_cuda() && config.flag("train.autotune"));
    at::globalContext().setAllowTF32CuBLAS(device.is_cuda() && config.flag("train.tf32"));
    at::globalContext().setAllowTF32CuDNN(device.is_cuda() && config.flag("train.tf32"));
    return computeOn(device, device.is_cuda() ? std::optional(prepareGpu(device.index())) : std::nullopt,
                     config, world);
}

Compute Compute::assume(const Config& config, const WorldInfo& world, const std::string& gpuName) {
    return computeOn({at::kCUDA, 0}, Gpu{gpuName, ops::cuda::fp8Capability}, config, world);
}

at::ScalarType parseDtype(std::string_view name) {
    if (name == "bf16") return at::kBFloat16;
    return name == "fp16" ? at::kHalf : at::kFloat;
}

}  // namespace reelsmith
