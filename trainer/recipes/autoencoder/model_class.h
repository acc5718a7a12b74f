#pragma once

#include "trainer/base/json.h"

namespace reelsmith::autoencoder {

/// Whether `folder` holds Wan's video VAE, and not an AutoencoderKL. Throws BadInput.
inline bool isWanVae(const fs::path& folder) {
    return JsonFile(folder / "config.json").get<std::string>("_class_name", "") == "AutoencoderKLWan";
}

}  // namespace reelsmith::autoencoder
