#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The folder behind "demo://NAME": moving shapes as ordinary MP4 and text files, drawn into the user's
/// cache on first use. Throws BadInput for any other address.
fs::path demoClips(const std::string& address);

}  // namespace reelsmith
