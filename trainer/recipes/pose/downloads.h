#pragma once

#include "trainer/recipes/common/downloads/model_source.h"

namespace reelsmith::pose {

/// The models that the recipe reads.
struct ModelSources {
    ModelSource unet;  ///< of the base model; only its config if there is a checkpoint
    ModelSource scheduler;
    ModelSource vae;  ///< `model.vae`, or else the base model's
    ModelSource imageEncoder;
    bool randomImageEncoder = false;  ///< only its config is read
    ModelSource motionModule;         ///< may be unset
    ModelSource checkpoint;           ///< may be unset

    static ModelSources from(const Config& config);
};

/// As ModelSource::resolve(), but throws ConfigError if the base model lacks the part that `source` names.
fs::path resolvePart(const Config& config, const ModelSource& source, Log& log);

}  // namespace reelsmith::pose
