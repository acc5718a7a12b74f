#pragma once

// The `devices` setting as text, which the queue and the studio read without LibTorch.

#include "trainer/config/config.h"

namespace reelsmith {

/// Trimmed and in lower case, with "cuda" as "cuda:0". It need not be valid.
std::string canonicalDeviceName(const std::string& name);

bool isCudaName(const std::string& name);

bool isAuto(const TextList& devices);

/// Whether `devices` selects cuda:`index`, if there is such a GPU.
bool includesGpu(const TextList& devices, size_t index);

/// False if `devices` lists only the CPU, so that the driver need not be queried.
bool mayUseGpus(const Config& config);

}  // namespace reelsmith
