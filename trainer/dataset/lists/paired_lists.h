#pragma once

#include "trainer/base/io/files.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// videos.txt with prompt.txt, as CogVideoX's trainer and finetrainers have them: a path on each line of one,
/// and its caption on that line of the other.
struct PairedLists {
    std::string paths;
    std::string captions;
};

/// Whether a file of this name may be the paths of a pair.
bool isPathListName(std::string_view name);

/// The pair that `file` is either half of, if it is. Prompts that do not match the paths in number are
/// taken for something else where no clip needs them. Throws UndecodableFiles.
std::optional<PairedLists> findPairedLists(const fs::path& file, const ScanOptions& options);

/// Returns warnings. Throws UndecodableFiles, or BadInput if the lines cannot be paired.
std::vector<std::string> readPairedLists(const PairedLists& lists, const std::string& encoding,
                                         const ListEntrySink& sink);

}  // namespace reelsmith
