#pragma once

#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/flow/pipeline.h"

namespace reelsmith::flow {

// Both throw ConfigError.

/// Refuses a setting for a kind of model that this is not, which would otherwise have no effect.
void expectSettingsSuit(const Config& config, const VideoModel& model);

/// Refuses clips that the model cannot train on.
void expectClipsSuit(const Config& config, const ClipSource& clips, const Pipeline& pipeline);

}  // namespace reelsmith::flow
