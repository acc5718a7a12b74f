#pragma once

#include <set>

#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// The list that a folder keeps of its own clips, under one of the names that trainers look for.
struct FolderList {
    /// Which of the files that it does not name are left out.
    enum class Reach : uint8_t {
        None,         ///< captions.json only gives captions
        Uncaptioned,  ///< beside metadata.json or videos.txt they are first frames, references and the like
        Everything,   ///< metadata.csv and metadata.jsonl
    };

    std::string path;  ///< empty if there is none
    Reach reach = Reach::None;
    std::set<std::string> named;  ///< the normal paths of its rows
};

struct ListsAbove {
    FolderList::Reach reach;
    const std::set<std::string>* named;
};

/// Gives `sink` an error or a warning for each list that is not used. If the folder `isChosen` by the user, a
/// list that cannot be read throws BadInput. `above` is for the lists of the folders that hold this one.
FolderList findFolderList(const std::string& folder, const FolderNames& names, const ScanOptions& options,
                          bool isChosen, const ListsAbove& above, const ListEntrySink& sink);

/// Whether findFolderList() would find a list, or one that cannot be read.
bool hasFolderList(const std::string& folder, const FolderNames& names, const ScanOptions& options);

}  // namespace reelsmith
