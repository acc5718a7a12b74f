#pragma once

#include "trainer/config/values/device_names.h"

namespace reelsmith {

/// A GPU's identity is its UUID, as "GPU-…", which means the same whatever CUDA_VISIBLE_DEVICES says.
inline constexpr const char* cpuIdentity = "cpu";

/// The devices that `devices` selects, each once, by its name in a config and by its identity.
struct DeviceChoice {
    TextList names;
    TextList identities;

    bool isCpu() const { return identities == TextList{cpuIdentity}; }
    bool operator==(const DeviceChoice&) const = default;
};

/// `gpus` are the identities of cuda:0, cuda:1 and so on. Throws ConfigError.
DeviceChoice chooseDevices(const Config& config, const TextList& gpus);

/// The identities of chooseDevices(), or all visible GPUs if `devices` names others, as when Slurm shows each
/// task only its own.
TextList devicesToClaim(const Config& config, const TextList& gpus);

}  // namespace reelsmith
