#pragma once

#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// A file of this name keeps a subfolder out of a scan. Folders of previews have one, since a run may well
/// lie inside the folder that it trains on.
inline constexpr auto notDataMarker = ".not-training-data";

/// Whether a folder's files are named as the frames of one clip would be.
bool holdsFrames(const std::string& folder, const FolderNames& names, const ScanOptions& options);

/// Gives `sink` the files and frame folders in `folder` and below it, by absolute path and in order. Where
/// there is a FolderList, that stands in for the files that it names. Links to folders
/// are followed, each folder once.
void walkFolder(const std::string& folder, const ScanOptions& options, const ListEntrySink& sink);

}  // namespace reelsmith
