#pragma once

// Where Wan 2.2 TI2V-5B differs from the rest of its family. Its latent channels are what identify it.

#include "trainer/models/spec/family_spec.h"

namespace reelsmith::wan {

inline constexpr LatentFormat ti2vLatentFormat{
    .spatialCompression = 16, .temporalCompression = 4, .channels = 48};
inline constexpr double ti2vFps = 24;

}  // namespace reelsmith::wan
