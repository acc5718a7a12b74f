#pragma once

#include <set>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Refuses a pipeline whose model_index.json, if it has one, names more than an autoencoder, a text encoder,
/// a tokenizer, a scheduler, the `denoiser`, which is unet or transformer, and the `others`. Throws BadInput.
void expectPlainPipeline(const fs::path& folder, const std::string& denoiser,
                         std::set<std::string> others = {});

}  // namespace reelsmith
