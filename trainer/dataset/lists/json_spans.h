#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reelsmith {

/// `text` without the code fence and the comment lines that JSON from a chat or an editor has around it.
std::string_view jsonBody(std::string_view text);

/// Where the parts of the object or array at the start of `json` are written: keys and values in turn, or
/// elements. The parser cannot tell that. It is for text that the parser has accepted.
std::vector<std::string_view> jsonParts(std::string_view json);

/// The keys of such an object.
std::vector<std::string> jsonKeys(std::string_view object);

}  // namespace reelsmith
