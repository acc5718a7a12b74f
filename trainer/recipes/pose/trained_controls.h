#pragma once

// A pose model works only with the controls that it trained with.

#include "trainer/dataset/pose/control_usage.h"

namespace reelsmith::pose {

/// `config` with the use of each control that it leaves open, as far as its starting weights or its clips
/// tell.
Config withKnownControls(const Config& config);

/// `config` with the use of each control in `clips`.
Config withControlsOf(const Config& config, const ClipDataset& clips);

/// One for each control of the `sample` settings that the model has never met so.
std::vector<Problem> unsuitedSampleFiles(const Config& config);

/// Throws those, by the controls that withKnownControls() finds.
void expectSuitedSampleFiles(const Config& config, Log& log);

/// Stage 2 does not train the guider. Throws ConfigError unless that knows the controls of `config`.
void expectControlsOfStageOne(const Config& config);

}  // namespace reelsmith::pose
