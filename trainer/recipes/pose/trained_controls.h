#pragma once

// A pose model works only with the controls that it trained with.

#include "trainer/dataset/pose/control_usage.h"

namespace reelsmith::pose {

/// `config` with the usage of each control that it leaves at auto, as far as its pretrained weights or its
/// clips tell.
Config withKnownControls(const Config& config);

/// `config` with the usage of each control in `clips`.
Config withControlsOf(const Config& config, const ClipDataset& clips);

/// One problem for each `sample` control that is given but never trained, or missing but always trained.
std::vector<Problem> findControlMismatches(const Config& config);

/// Throws those problems, for the usage that withKnownControls() finds.
void checkSampleControls(const Config& config, Log& log);

/// Stage 2 does not train the pose guider. Throws ConfigError unless stage 1 had the controls of `config`.
void checkControlsOfStageOne(const Config& config);

}  // namespace reelsmith::pose
