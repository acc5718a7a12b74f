#include "trainer/cli/doctor_driver.h"

#include <dlfcn.h>

#include <array>

namespace reelsmith::doctor {
namespace {

// From cuda.h, which a build with a CPU-only LibTorch does not have.
constexpr int noSuchFunction = 500;
constexpr int capabilityMajor = 75;
constexpr int capabilityMinor = 76;

/// The arguments must have exactly the types that the function takes. Returns its CUresult.
template <typename... Arguments>
int call(void* library, const char* name, Arguments... arguments) {
    void* function = ::dlsym(library, name);
    return function == nullptr ? noSuchFunction
                               : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

Gpu describe(void* library, int index) {
    int device = 0;
    std::array<char, 256> name{};
    size_t bytes = 0;
    int major = 0;
    int minor = 0;
    call(library, "cuDeviceGet", &device, index);
    call(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    call(library, "cuDeviceTotalMem_v2", &bytes, device);
    call(library, "cuDeviceGetAttribute", &major, capabilityMajor, device);
    call(library, "cuDeviceGetAttribute", &minor, capabilityMinor, device);
    return {name.data(), static_cast<int64_t>(bytes), 10 * major + minor};
}

}  // namespace

std::optional<Driver> askDriver(const std::string& library) {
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

}  // namespace reelsmith::doctor
