#pragma once

// For tests of the small models that tests/oracle/wan_variants.py writes.

#include "tests/support/video_runs.h"

namespace reelsmith::testing {

inline const TextList& wanVariants() {
    static const TextList names{"i2v", "flf2v", "t2v-experts", "i2v-experts", "ti2v"};
    return names;
}

inline fs::path variantFixture(const fs::path& name) {
    return videoFixture("variants" / name);
}

inline std::string variantSetting(const char* key, const fs::path& name) {
    return fmt::format("{}={}", key, variantFixture(name).string());
}

/// A LoRA of the variant's diffusers pipeline, on clips of 32×64 and three latent frames.
inline Config onVariant(const std::string& variant, const TextList& overrides = {}) {
    return onFixture("wan", "variants/" + variant + "/diffusers",
                     joined({"data.width=64", "data.height=32", "data.frames=9", "model.lora_rank=4",
                             "model.lora_alpha=2", "preview.steps=2"},
                            overrides));
}

}  // namespace reelsmith::testing
