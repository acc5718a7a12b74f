#pragma once

#include <bitset>
#include <vector>

#include "trainer/dataset/lists/text_lines.h"

namespace reelsmith {

using Cells = std::vector<std::string>;
/// Marks the cells that look like a continuation of the previous one: unquoted and after a space, where the
/// previous cell is neither.
using ContinuationMask = std::bitset<64>;

/// The trimmed cells of the CSV row that starts with `line`, without trailing empty ones. A quoted cell may
/// continue in `more`. Quotes that do not enclose a whole cell are part of its text. Throws BadInput where a
/// stray quote would swallow other rows. `ends` receives the end offset of every cell, including empty ones.
Cells parseCsvRow(std::string line, char separator, LineReader* more = nullptr,
                  ContinuationMask* continuations = nullptr, std::vector<size_t>* ends = nullptr);

/// Whether a later line of a cell has the separator with no space after it, which suggests rows rather than
/// prose: two stray quotes may have swallowed them.
bool looksLikeSwallowedRows(const std::string& cell, char separator);

}  // namespace reelsmith
