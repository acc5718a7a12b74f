#pragma once

// The generator must run causally, chunk after chunk, and only SANA-Video's transformer can.

#include "trainer/config/config.h"
#include "trainer/models/family.h"

namespace reelsmith::distill {

inline bool isOfGeneratorFamily(const VideoModel& model) {
    return &model.family() == &sana::family();
}

/// Throws ConfigError unless `model`, which model.path names, can be the generator.
inline void expectGenerator(const Config& config, const VideoModel& model) {
    if (isOfGeneratorFamily(model)) return;
    config.reject("model.path",
                  fmt::format("is {}, which can only be the teacher, in teacher.path; the generator is {}",
                              model.name(), sana::spec().name));
}

}  // namespace reelsmith::distill
