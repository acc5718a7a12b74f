#pragma once

#include <string>
#include <string_view>

namespace reelsmith {

bool isAscii(std::string_view bytes);
bool isUtf8(std::string_view bytes);

/// Unicode normalization. macOS stores file names in NFD.
std::string toNfc(std::string_view utf8);
std::string toNfd(std::string_view utf8);
/// In NFC and without case, for comparing.
std::string caseFolded(std::string_view utf8);

/// Bytes that are not UTF-8 become U+FFFD.
std::u32string toCodePoints(std::string_view utf8);
std::string toUtf8(std::u32string_view codePoints);

}  // namespace reelsmith
