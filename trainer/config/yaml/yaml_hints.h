#pragma once

// Causes that the YAML parser's own messages do not name.

#include <string>

namespace reelsmith {

/// What to add to the parser's `message` about `text`, whose `line` is counted from 0. Empty, or it starts
/// with "; ".
std::string likelyYamlCause(const std::string& text, int line, const std::string& message);

/// Whether the first line that says anything is a TOML table or assignment, as no YAML map's is.
bool looksLikeToml(const std::string& text);

}  // namespace reelsmith
