#pragma once

#include "trainer/dataset/folders/loose_names.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// What the file system says of a path.
struct FileStatus {
    bool isFolder = false;
    bool isLink = false;    ///< a symbolic one; all else is of its target
    uint64_t version = 0;   ///< of size and times: changes when the file is written or replaced
    uint64_t stamp = 0;     ///< of the version and the path
    uint64_t identity = 0;  ///< the same for all links to one file

    /// Nothing if it cannot be reached, with errno set.
    static std::optional<FileStatus> of(const std::string& path);
};

/// Makes the entry's path absolute, in the spelling under which it exists below `root`, or sets its error.
std::optional<FileStatus> locate(ListEntry& entry, const std::string& root, LoosePaths& loosePaths);

}  // namespace reelsmith
