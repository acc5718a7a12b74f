#pragma once

#include <bitset>
#include <vector>

#include "trainer/dataset/lists/text_lines.h"

namespace reelsmith {

using Cells = std::vector<std::string>;
/// The cells that read like more of the one before: unquoted and after a space, where that one is neither.
using ContinuationMask = std::bitset<64>;

/// The trimmed cells of the CSV row that begins with `line`, less the empty ones at its end. A quoted cell
/// may run on into `more`. Throws BadInput where a stray quote would swallow other rows.
/// `ends` gets the offset at which each cell ends, the empty ones included.
Cells parseCsvRow(std::string line, char separator, LineReader* more = nullptr,
                  ContinuationMask* continuations = nullptr, std::vector<size_t>* ends = nullptr);

/// Whether a cell has further lines with the separator in them and no space after it, as rows have and prose
/// has not. It may then have swallowed rows between two stray quotes.
bool looksLikeSwallowedRows(const std::string& cell, char separator);

}  // namespace reelsmith
