#pragma once

#include <vector>

#include "trainer/dataset/text_lines.h"

namespace reelsmith {

using Cells = std::vector<std::string>;

/// The trimmed cells of the CSV row that begins with `line`, less the empty ones at its end. A quoted cell
/// may run on into `more`. Throws BadInput where a stray quote would swallow other rows.
Cells splitRow(std::string line, char separator, TextLines* more = nullptr);

}  // namespace reelsmith
