#include "trainer/cli/doctor/facts.h"

#include <ATen/Context.h>
#include <ATen/Version.h>
#include <dlfcn.h>
#include <sched.h>
#include <torch/version.h>
#include <unistd.h>

#include <fstream>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/estimate/memory/host_memory.h"
#include "trainer/media/ffmpeg_info.h"

namespace reelsmith::doctor {
namespace {

/// The first line of `file` that starts with `prefix`, or nothing.
std::string lineOf(const fs::path& file, std::string_view prefix = {}) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (line.starts_with(prefix)) return line;
    }
    return {};
}

std::vector<int> numbersAfter(const std::string& text, std::string_view marker) {
    std::vector<int> numbers;
    for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1))
        numbers.push_back(static_cast<int>(std::strtol(text.c_str() + at + marker.size(), nullptr, 10)));
    return numbers;
}

/// Among the libraries that are loaded, which LD_LIBRARY_PATH may have swapped for others than LibTorch's
/// own.
template <typename Function>
Function* loaded(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

/// As NCCL and cuDNN 9 number theirs: 22809 is 2.28.9.
std::string dotted(size_t version) {
    return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

Architectures compiledArchitectures() {
    try {
        return Architectures::parse(at::detail::getCUDAHooks().showConfig());
    } catch (const c10::Error&) {
        return {};  // it starts CUDA first
    }
}

Libraries gatherLibraries() {
    Libraries libraries{.libtorch = TORCH_VERSION, .ffmpeg = ffmpegVersion(), .writesMp4 = canWriteMp4()};
    if (!at::Context::hasCUDART()) return libraries;
    libraries.cuda = static_cast<int>(at::Context::versionCUDART());
    libraries.architectures = compiledArchitectures();
    if (auto* cudnn = loaded<size_t()>("cudnnGetVersion")) libraries.cudnn = dotted(cudnn());
    int major = 0;
    int minor = 0;
    if (auto* nvrtc = loaded<int(int*, int*)>("nvrtcVersion"); nvrtc != nullptr && nvrtc(&major, &minor) == 0)
        libraries.nvrtc = fmt::format("{}.{}", major, minor);
    int version = 0;
    if (auto* nccl = loaded<int(int*)>("ncclGetVersion"); nccl != nullptr && nccl(&version) == 0)
        libraries.nccl = dotted(version);
    return libraries;
}

int64_t freeBytes(const fs::path& folder) {
    std::error_code error;
    const fs::space_info space = fs::space(folder, error);
    return error ? 0 : static_cast<int64_t>(space.available);
}

Host gatherHost() {
    cpu_set_t allowed{};
    const bool known = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    const std::string model = lineOf("/proc/cpuinfo", "model name");
    const HostMemory memory = HostMemory::read();
    return {.cpu = model.empty() ? "unnamed" : trimmed(model.substr(model.find(':') + 1)),
            .instructions = at::get_cpu_capability(),
            .cores = known ? CPU_COUNT(&allowed) : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)),
            .memoryBytes = memory.totalBytes,
            .sharedMemoryBytes = freeBytes("/dev/shm"),
            .freeBytes = memory.freeBytes};
}

Cache gatherCache() try {
    Cache cache{.folder = fs::absolute(cacheFolder())};
    std::error_code error;
    fs::path nearest = cache.folder;  // what is missing would be made there
    while (!fs::exists(fs::symlink_status(nearest, error)) && nearest.has_relative_path())
        nearest = nearest.parent_path();
    if (!fs::is_directory(nearest, error)) {
        cache.fault = nearest.string() + " is not a folder";
    } else if (::access(nearest.c_str(), W_OK | X_OK) != 0) {
        const std::string reason = std::generic_category().message(errno);
        cache.fault = fmt::format("{}: {}", nearest.string(), reason);
    }
    cache.freeBytes = freeBytes(nearest);
    return cache;
} catch (const BadInput& error) {
    return {.fault = error.what()};
}

}  // namespace

Architectures Architectures::parse(const std::string& flags) {
    return {numbersAfter(flags, "code=sm_"), numbersAfter(flags, "code=compute_")};
}

int countCards(const fs::path& devices) {
    int count = 0;
    std::error_code noBus;
    for (const auto& device : fs::directory_iterator(devices, noBus)) {
        // Class 3 is display controllers. NVIDIA's sound functions and NVSwitches have others.
        if (lineOf(device.path() / "vendor") == "0x10de" &&
            lineOf(device.path() / "class").starts_with("0x03"))
            ++count;
    }
    return count;
}

Facts gatherFacts() {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    std::optional<Driver> driver = queryDriver();
    if (driver) queryFreeMemory(driver->gpus);
    return {.cards = countCards("/sys/bus/pci/devices"),
            .driver = std::move(driver),
            .driverVersion = lineOf("/sys/module/nvidia/version"),
            .visibleDevices = visible == nullptr ? std::nullopt : std::optional<std::string>(visible),
            .usableGpus = at::detail::getCUDAHooks().getNumGPUs(),
            .libraries = gatherLibraries(),
            .host = gatherHost(),
            .cache = gatherCache()};
}

std::string cudaName(int version) {
    return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string capabilityName(int capability) {
    return fmt::format("{}.{}", capability / 10, capability % 10);
}

}  // namespace reelsmith::doctor
