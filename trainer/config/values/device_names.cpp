#include "trainer/config/values/device_names.h"

#include <algorithm>

#include "trainer/base/text/strings.h"

namespace reelsmith {

std::string canonicalDeviceName(const std::string& name) {
    const std::string lower = asciiLower(trimmed(name));
    return lower == "cuda" ? "cuda:0" : lower;
}

bool isCudaName(const std::string& name) {
    return canonicalDeviceName(name).starts_with("cuda");
}

bool isAuto(const TextList& devices) {
    return devices.empty() || (devices.size() == 1 && canonicalDeviceName(devices.front()) == "auto");
}

bool includesGpu(const TextList& devices, size_t index) {
    return isAuto(devices) ||
           std::ranges::count(devices, fmt::format("cuda:{}", index), canonicalDeviceName) > 0;
}

bool mayUseGpus(const Config& config) {
    const TextList& devices = config.list("devices");
    return devices.empty() || std::ranges::count(devices, "cpu", canonicalDeviceName) < std::ssize(devices);
}

}  // namespace reelsmith
