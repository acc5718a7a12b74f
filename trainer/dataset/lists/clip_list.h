#pragma once

#include <vector>

#include "trainer/base/io/files.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// Gives `sink` each row of a CSV, TSV, JSON Lines or VideoMAE list, told apart by content. An invalid row
/// has its `error` set. Returns warnings about how the list was read. Throws BadInput, naming the file, if
/// the list as a whole cannot be understood.
std::vector<std::string> readClipList(const fs::path& file, const ScanOptions& options,
                                      const ListEntrySink& sink, ListLayout* layout = nullptr);

}  // namespace reelsmith
