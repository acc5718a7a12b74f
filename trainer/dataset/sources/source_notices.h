#pragma once

#include <set>

#include "trainer/dataset/scan/scan.h"

namespace reelsmith {

/// What a scan learns of sources' columns and masks that concerns more than one clip.
class SourceNotices {
public:
    /// For a row of `list` that names one clip, and whose cells are therefore not used.
    void addUnused(const std::string& list, const SourceCells& cells);
    /// For a row of `list` that names a source.
    void addMisnamed(const std::string& list, const SourceCells& cells);
    /// `mask` is empty if the clip has none. Throws BadInput if it also serves a clip in another folder of
    /// the source.
    void addMask(const SourceOptions& source, const std::string& clip, const std::string& mask);

    /// Adds the warnings. Throws BadInput if a folder of masks serves no clip.
    void addTo(Scan& scan) const;

private:
    struct MaskFolder {
        bool isUsed = false;
        std::vector<std::string> lacking;  // the names of clips
    };

    std::map<std::string, std::set<std::string>> unused_;  // columns, by list
    std::map<std::string, std::string> misnamed_;
    std::map<std::string, MaskFolder> maskFolders_;
    std::map<std::pair<const SourceOptions*, std::string>, std::string> clipsByMask_;
};

}  // namespace reelsmith
