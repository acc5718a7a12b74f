#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// Call before a command uses the `devices` of `config`. Throws ConfigError, with the reason, if one is an
/// NVIDIA GPU that cannot be used, where `auto` would silently train on the CPU. Then configures LibTorch's
/// allocator.
void prepareGpus(const Config& config);

}  // namespace reelsmith
