#pragma once

#include "trainer/config/config.h"

namespace reelsmith::outpaint {

/// A clip must hold every layout of anchor and window once it is enlarged by `windows.max_enlargement`.
/// `sizeMultiple` is the autoencoder's spatial compression. Throws ConfigError.
ClipRequirements clipRequirements(const Config& config, int sizeMultiple);

}  // namespace reelsmith::outpaint
