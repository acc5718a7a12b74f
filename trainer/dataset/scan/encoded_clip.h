#pragma once

#include "trainer/dataset/scan/media_info.h"

namespace reelsmith {

/// The tensors of a pre-encoded clip, whose form docs/data.md gives.
inline constexpr auto latentMeanName = "latent_mean";        ///< [F,h,w,C], unscaled
inline constexpr auto latentStdName = "latent_std";          ///< the same; optional
inline constexpr auto textEmbeddingName = "text_embedding";  ///< [T,D]; optional

/// Checks the header of a pre-encoded clip against that form and the file's size. Throws BadInput.
ProbeResult probeEncoded(const fs::path& file);

}  // namespace reelsmith
