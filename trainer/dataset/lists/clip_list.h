#pragma once

#include <vector>

#include "trainer/base/io/files.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// Gives `sink` each row of a CSV, TSV, JSON or VideoMAE list, told apart by content, or of PairedLists. An
/// invalid row has its `error` set. Returns warnings about how the list was read. `layout` is filled in,
/// unless it is that of paired lists, of which `file` then has the captions. Throws UndecodableFiles, or
/// BadInput that names the file if the list as a whole cannot be understood.
std::vector<std::string> readClipList(const fs::path& file, const ScanOptions& options,
                                      const ListEntrySink& sink, ListLayout* layout = nullptr);

}  // namespace reelsmith
