#pragma once

#include <string_view>

namespace reelsmith {

/// Whether every link in the normalising table of a serialised SentencePiece model stays inside that table.
/// The library follows them unchecked, so a damaged one would crash it.
bool hasValidCharsmap(std::string_view model);

}  // namespace reelsmith
