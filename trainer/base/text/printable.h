#pragma once

// File names, captions and configs come from anywhere, and a terminal obeys the control codes in them.

#include <string>
#include <string_view>

namespace reelsmith {

/// `text` with an escape, such as \x1b or \u202e, for each control code, each mark that reorders what follows
/// it, and each byte that is not UTF-8.
std::string printable(std::string_view text);

/// Likewise, but line feeds and tabs stay. JSON keeps its meaning.
std::string printableLines(std::string_view text);

/// Writes a path as a line of standard output: exactly for a program, and printable() for a terminal.
void printPath(std::string_view path);

/// As much of `text` as fits `maxBytes` bytes of a file's name: its letters, digits and symbols in any
/// script, and those of `allowed`. Each run of other characters between them becomes `separator`.
std::string sanitizeFileName(std::string_view text, size_t maxBytes, char separator,
                             std::string_view allowed = {});

}  // namespace reelsmith
