#pragma once

// RealisDance's checkpoints: one PyTorch file with all four networks.

#include "trainer/recipes/pose/denoiser.h"
#include "trainer/recipes/pose/downloads.h"

namespace reelsmith::pose {

/// Binds the base UNet in `baseFolder`, then `model.motion_module`, then `model.checkpoint`. Throws
/// ConfigError.
void bindPretrainedWeights(Denoiser& denoiser, const fs::path& baseFolder, const ModelSources& sources,
                           const Config& config, Log& log);

/// Writes checkpoint.ckpt in `folder`.
void writeCheckpoint(const std::vector<Network>& networks, const fs::path& folder, at::ScalarType type);

}  // namespace reelsmith::pose
