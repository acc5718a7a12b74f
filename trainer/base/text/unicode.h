#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reelsmith {

bool isAscii(std::string_view bytes);
bool isUtf8(std::string_view bytes);
std::string_view withoutByteOrderMark(std::string_view utf8);
/// Whether a file that starts so is in UTF-16 or UTF-32, and so cannot be split at bytes.
bool isWideText(std::string_view start);

/// Unicode normalization. macOS stores file names in NFD.
std::string toNfc(std::string_view utf8);
std::string toNfd(std::string_view utf8);

/// Bytes that are not UTF-8 become U+FFFD.
std::u32string toCodePoints(std::string_view utf8);
std::string toUtf8(std::u32string_view codePoints);

/// A text file's bytes as UTF-8 without a byte-order mark. Reads UTF-8, UTF-16 and Windows-1252, and
/// throws BadInput for what is none of them.
std::string decodeText(std::string_view bytes);

/// The name of the encoding that decodeText() takes `bytes` to be in, such as "UTF-8" or "UTF-16LE".
const char* encodingOf(std::string_view bytes);
/// Adds no byte-order mark. Nothing if the encoding lacks one of the characters.
std::optional<std::string> encodeText(std::string_view utf8, const char* encoding);

}  // namespace reelsmith
