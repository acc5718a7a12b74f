#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// Before a command uses the `devices` of `config`. Throws ConfigError, saying why, if there is an NVIDIA GPU
/// among them that cannot be used: `auto` would else train on the CPU without a word. Then sets up LibTorch's
/// allocator.
void prepareGpus(const Config& config);

}  // namespace reelsmith
