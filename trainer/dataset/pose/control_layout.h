#pragma once

// The folder layouts of controls: beside a `video` folder in `dwpose`, `hamer` and `smpl`, or beside an `img`
// folder in `dwpose_json` (or `dwpose_img`), `hamer_img` and `smpl_img`.

#include "trainer/dataset/folders/folder_names.h"
#include "trainer/dataset/lists/list_entry.h"
#include "trainer/dataset/pose/tracks.h"

namespace reelsmith {

/// Whether the subfolder `name` holds controls, which are no clips.
bool holdsControls(const FolderNames& parent, const std::string& name);

/// Whether the clip at `path` lies in either layout.
bool hasControls(const std::string& path);

struct FoundTracks {
    ClipTracks tracks;
    std::vector<ScanIssue> skipped;   ///< pictures of an album
    std::vector<ScanIssue> warnings;  ///< those about a whole layout repeat for each clip
};

/// The tracks of the clip or album that `entry` names, or nothing if it lies in neither layout. Throws
/// BadInput if a control is missing, unusable or of another length.
std::optional<FoundTracks> findTracks(const ListEntry& entry, const ScanOptions& options,
                                      const Track::ProbeFunction& probe);

}  // namespace reelsmith
