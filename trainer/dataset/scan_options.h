#pragma once

#include <string>
#include <vector>

namespace reelsmith {

class Config;

/// The settings of the same names in the `data` section.
struct ScanOptions {
    std::string root;
    std::string pathColumn;
    std::string captionColumn;
    std::string pictures = "auto";
    std::string encoding;
    std::string captionLines = "warn";
    std::string folderRepeats = "warn";
    std::string sourceColumns = "sources";
    std::string masks;
    std::string regularisation;
    double regularisationWeight = 1;
    int repeats = 1;
    bool isDeep = false;  ///< data.scan is deep, or another setting implies it
    /// Samples start at random, and are not cached, so the time that a seek takes is worth a warning.
    bool seeksInEachEpoch = true;
    /// If the recipe does not, a caption file that cannot be decoded is passed over, and gives no warning.
    bool usesCaptions = true;
    /// If the recipe does not, a source's own resolutions, lengths, masks and weight are refused.
    bool followsSources = true;
    /// Subfolders that a search passes over, since they hold masks or are a source of their own. Canonical.
    std::vector<std::string> reservedFolders;

    // For DataKind::ClipsWithControls.
    bool findsControls = true;
    std::string handsRoot;
    std::string bodyRoot;
    std::string images;
    int imageRepeats = 1;

    static ScanOptions from(const Config& config);
};

}  // namespace reelsmith
