#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/models/videomae/video_mae_files.h"

namespace reelsmith::mae {

/// The architecture that the `model` settings describe, and the weights in `model.path`, if that is set.
class PretrainedModel {
public:
    /// Throws ConfigError.
    PretrainedModel(const Config& config, Log& log);

    const VideoMaeConfig& config() const { return config_; }
    /// Binds those weights to a network of this config. Throws BadInput.
    void bindTo(ParameterSet& parameters) const;

private:
    std::optional<VideoMaeCheckpoint> checkpoint_;
    VideoMaeConfig config_;
};

}  // namespace reelsmith::mae
