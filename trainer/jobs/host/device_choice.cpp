#include "trainer/jobs/host/device_choice.h"

#include <algorithm>

#include "trainer/base/text/strings.h"

namespace reelsmith {

DeviceChoice chooseDevices(const Config& config, const TextList& gpus) {
    const TextList& devices = config.list("devices");
    if (!mayUseGpus(config) || (isAuto(devices) && gpus.empty())) return {{"cpu"}, {cpuIdentity}};

    TextList known(gpus.size());
    for (size_t i = 0; i < gpus.size(); ++i) known[i] = fmt::format("cuda:{}", i);
    if (isAuto(devices)) return {known, gpus};

    DeviceChoice choice;
    for (const std::string& given : devices) {
        const std::string name = canonicalDeviceName(given);
        const auto found = std::ranges::find(known, name);
        if (name == "cpu") config.reject("devices", "mixes the CPU with GPUs");
        if (found == known.end()) {
            config.reject("devices", fmt::format("there is no {}: this machine shows {}", given,
                                                 pluralize(std::ssize(gpus), "GPU")));
        }
        if (std::ranges::count(choice.names, name) > 0) config.reject("devices", name + " is listed twice");
        choice.names.push_back(name);
        choice.identities.push_back(gpus[found - known.begin()]);
    }
    return choice;
}

TextList devicesToClaim(const Config& config, const TextList& gpus) try {
    return chooseDevices(config, gpus).identities;
} catch (const ConfigError&) {
    return gpus;
}

}  // namespace reelsmith
