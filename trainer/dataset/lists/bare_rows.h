#pragma once

#include "trainer/dataset/lists/list_entry.h"
#include "trainer/dataset/lists/table_rows.h"

namespace reelsmith {

// The rows of a list without a header, as VideoMAE and its successors write them:
//   path     path label     path label start end     source path label start end frame_count     path 0 -1
// Labels are whole numbers, and unused. With a separator other than the space, also: path, caption

/// A row with spaces between its fields, without the quotes or final commas that it gets when a spreadsheet
/// saves it as one cell.
std::string unquoteSingleCell(std::string line);

/// The separator of `line`, if it looks like such a row.
std::optional<char> headerlessSeparator(const std::string& line);

/// `captioned`: what follows the path is a caption. A path that has been split at separators of its own is
/// joined again.
ListEntry readHeaderlessRow(const Cells& cells, char separator, bool captioned);

/// "folder,picture,picture,…": pictures of one person, as RealisDance lists them.
bool isImageGroupRow(const Cells& cells);
ListEntry readImageGroupRow(const Cells& cells);

}  // namespace reelsmith
