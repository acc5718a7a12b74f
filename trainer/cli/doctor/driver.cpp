#include "trainer/cli/doctor/driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace reelsmith::doctor {
namespace {

// From cuda.h, which a build with a CPU-only LibTorch does not have.
constexpr int noSuchFunction = 500;
constexpr int capabilityMajor = 75;
constexpr int capabilityMinor = 76;
constexpr int hasVirtualMemory = 102;
constexpr int hasFileDescriptorHandles = 103;

/// The arguments must have exactly the types that the function takes. Returns its CUresult.
template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
    void* function = ::dlsym(library, name);
    return function == nullptr ? noSuchFunction
                               : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

/// A MIG instance has a UUID of its own, where the older call gives that of the whole card.
std::string identify(void* library, int device) {
    std::array<unsigned char, 16> card{};
    std::array<unsigned char, 16> own{};
    const bool knowsCard = call(library, "cuDeviceGetUuid", card.data(), device) == 0;
    if (call(library, "cuDeviceGetUuid_v2", own.data(), device) != 0) own = card;
    std::string text = knowsCard && own != card ? "MIG" : "GPU";
    for (size_t i = 0; i < own.size(); ++i) {
        const bool startsGroup = i % 2 == 0 && i != 2 && i <= 10;  // 8-4-4-4-12 digits
        text += fmt::format("{}{:02x}", startsGroup ? "-" : "", own.at(i));
    }
    return text;
}

Gpu describe(void* library, int index) {
    int device = 0;
    std::array<char, 256> name{};
    size_t bytes = 0;
    call(library, "cuDeviceGet", &device, index);
    call(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    call(library, "cuDeviceTotalMem_v2", &bytes, device);
    const auto attribute = [&](int which) {
        int value = 0;
        call(library, "cuDeviceGetAttribute", &value, which, device);
        return value;
    };
    return {
        .name = name.data(),
        .memoryBytes = static_cast<int64_t>(bytes),
        .capability = 10 * attribute(capabilityMajor) + attribute(capabilityMinor),
        .identity = identify(library, device),
        .hasVirtualMemoryApi = attribute(hasVirtualMemory) != 0 && attribute(hasFileDescriptorHandles) != 0};
}

}  // namespace

std::optional<Driver> queryDriver(const std::string& library) {
    void* loaded = ::dlopen(library.c_str(), RTLD_NOW);  // never closed, since the driver starts threads
    if (loaded == nullptr) return std::nullopt;

    Driver driver;
    int count = 0;
    call(loaded, "cuDriverGetVersion", &driver.cuda);
    driver.error = call(loaded, "cuInit", 0U);
    if (driver.error == 0) driver.error = call(loaded, "cuDeviceGetCount", &count);
    if (driver.error != 0) {
        const char* text = nullptr;
        call(loaded, "cuGetErrorString", driver.error, &text);
        driver.errorText = text == nullptr ? "unknown error" : text;
    }
    for (int index = 0; index < count; ++index) driver.gpus.push_back(describe(loaded, index));
    return driver;
}

std::vector<std::string> gpuUuids() {
    const std::vector<Gpu> gpus = queryDriver().value_or(Driver()).gpus;
    std::vector<std::string> identities(gpus.size());
    std::ranges::transform(gpus, identities.begin(), &Gpu::identity);
    return identities;
}

void queryFreeMemory(std::vector<Gpu>& gpus, const std::string& library) {
    void* loaded = gpus.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_NOW);
    if (loaded == nullptr || call(loaded, "nvmlInit_v2") != 0) return;
    for (Gpu& gpu : gpus) {
        void* handle = nullptr;
        std::array<uint64_t, 3> memory{};  // nvmlMemory_t: total, free, used
        if (call(loaded, "nvmlDeviceGetHandleByUUID", gpu.identity.c_str(), &handle) == 0 &&
            call(loaded, "nvmlDeviceGetMemoryInfo", handle, memory.data()) == 0)
            gpu.freeBytes = static_cast<int64_t>(memory[1]);
    }
    call(loaded, "nvmlShutdown");
}

}  // namespace reelsmith::doctor
