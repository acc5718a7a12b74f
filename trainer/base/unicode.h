#pragma once

#include <string>
#include <string_view>

namespace reelsmith {

bool isUtf8(std::string_view bytes);

/// Bytes that are not UTF-8 become U+FFFD.
std::u32string toCodePoints(std::string_view utf8);
std::string toUtf8(std::u32string_view codePoints);

/// A text file's bytes as UTF-8 without a byte-order mark. Reads UTF-8, UTF-16 and Windows-1252, and
/// throws BadInput for what is none of them.
std::string decodeText(std::string_view bytes);

}  // namespace reelsmith
