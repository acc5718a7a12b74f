#pragma once

// File names, captions and configs are untrusted, and a terminal interprets the control codes in them.

#include <string>
#include <string_view>

namespace reelsmith {

/// Escapes control codes, bidirectional overrides and invalid UTF-8, as in \x1b or \u202e.
std::string printable(std::string_view text);

/// Likewise, but line feeds and tabs stay. JSON keeps its meaning.
std::string printableLines(std::string_view text);

/// Writes a path as a line of standard output: exactly for a program, and printable() for a terminal.
void printPath(std::string_view path);

/// A file name of at most `maxBytes` from the letters, digits and symbols of `text`, in any script, and the
/// characters in `allowed`. Each run of other characters becomes one `separator`.
std::string sanitizeFileName(std::string_view text, size_t maxBytes, char separator,
                             std::string_view allowed = {});

}  // namespace reelsmith
