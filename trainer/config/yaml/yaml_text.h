#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

/// `text` in double quotes on one line, whatever it holds.
std::string quotedScalar(std::string_view text);

/// `text` as it is where YAML would read it back unchanged, and quoted otherwise.
std::string scalar(std::string_view text);

/// "[a, b]"
std::string flowList(const TextList& items);

}  // namespace reelsmith
