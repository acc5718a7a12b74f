#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trainer/base/errors.h"

namespace reelsmith {

/// Bytes that are text in none of the encodings that they may be in.
class UndecodableText : public BadInput {
public:
    using BadInput::BadInput;
};

/// Throws BadInput unless iconv has an encoding called `name`.
void expectEncoding(const std::string& name);

/// The encoding of a text file: the one that its byte-order mark stands for, UTF-8 if it is valid as that,
/// and otherwise `named`, which may be empty. Nothing is guessed.
std::string encodingOf(std::string_view bytes, const std::string& named = {});

/// A text file's bytes as UTF-8 without a byte-order mark. Throws UndecodableText.
std::string decodeText(std::string_view bytes, const std::string& named = {});

/// Adds no byte-order mark. Nothing if the encoding lacks one of the characters.
std::optional<std::string> encodeText(std::string_view utf8, const std::string& encoding);

/// Whether a file that starts so has the mark of UTF-16 or UTF-32, and so cannot be split at bytes.
bool isWideText(std::string_view start);

std::string_view withoutByteOrderMark(std::string_view utf8);

}  // namespace reelsmith
