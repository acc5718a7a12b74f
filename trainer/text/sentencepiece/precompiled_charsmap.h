#pragma once

#include <string_view>

namespace reelsmith {

/// Whether every offset in the precompiled_charsmap of a serialized SentencePiece model is in bounds.
/// SentencePiece does not check them, so a corrupt one would crash it.
bool hasValidCharsmap(std::string_view model);

}  // namespace reelsmith
