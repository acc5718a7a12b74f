#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/models/videomae/video_mae_files.h"

namespace reelsmith::mae {

/// What the `model` settings come to.
class PretrainedModel {
public:
    /// Throws ConfigError.
    PretrainedModel(const Config& config, Log& log);

    const VideoMaeConfig& sizes() const { return sizes_; }
    /// Gives the tensors that `model.path` has to a network of these sizes. Throws BadInput.
    void bindTo(ParameterSet& parameters) const;

private:
    std::optional<VideoMaeCheckpoint> checkpoint_;
    VideoMaeConfig sizes_;
};

}  // namespace reelsmith::mae
