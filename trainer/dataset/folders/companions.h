#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "trainer/dataset/folders/folder_names.h"

namespace reelsmith {

/// A mask, depth map or control that another trainer keeps with a clip or a still.
struct Companion {
    std::string_view role;  ///< "mask", "depth map" or "control"
    /// Its name is one that a clip could have too, as in man_mask.jpg.
    bool isAmbiguous = true;

    /// Why it is left out.
    std::string reason() const;
};

/// Recognises the companions among the files of one folder, by their names and by those of the clips that
/// they would belong to. Other folders are listed only if this one has a name such as `masks`.
class CompanionFinder {
public:
    /// `names` must outlive this. `isChosen`: the user named the folder, so it is not a folder of companions.
    CompanionFinder(std::string folder, const FolderNames& names, bool isChosen = true);

    /// For one of its files or subfolders.
    std::optional<Companion> find(std::string_view name);

private:
    using Stems = std::unordered_set<std::string>;

    const Stems& ownStems();
    const Stems& neighbouringStems();

    std::string folder_;
    const FolderNames* names_;
    std::optional<Companion> ofFolder_;
    std::optional<Stems> own_;
    std::optional<Stems> neighbouring_;
};

/// Whether a folder is called as one of companions would be, such as masks or _controls.
bool isCompanionFolderName(const std::string& name);

/// The pictures of a folder of frames in numerical order, without their companions.
std::vector<std::string> frameNames(const FolderNames& names);

}  // namespace reelsmith
