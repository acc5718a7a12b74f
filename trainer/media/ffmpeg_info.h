#pragma once

#include <string>

namespace reelsmith {

/// Of the libraries that are loaded, which need not be those that the program was built with.
std::string ffmpegVersion();

/// Whether FFmpeg has the encoder that writeMp4() needs.
bool canWriteMp4();

}  // namespace reelsmith
