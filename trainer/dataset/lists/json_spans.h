#pragma once

#include <string_view>
#include <vector>

namespace reelsmith {

/// Where the parts of the object or array at the start of `json` are written: keys and values in turn, or
/// elements. The parser cannot tell that. It is for text that the parser has accepted.
std::vector<std::string_view> jsonParts(std::string_view json);

}  // namespace reelsmith
