#pragma once

#include <string>

namespace reelsmith {

/// The version loaded at run time, which may differ from the one built against.
std::string ffmpegVersion();

/// Whether FFmpeg has the encoder that writeMp4() needs.
bool canWriteMp4();

}  // namespace reelsmith
