#pragma once

#include <string>

namespace reelsmith {

class Config;

/// The settings of the same names in the `data` section.
struct ScanOptions {
    std::string root;
    std::string pathColumn;
    std::string captionColumn;
    std::string pictures = "auto";
    int repeats = 1;

    // For DataKind::ClipsWithControls.
    bool findsControls = true;
    std::string handsRoot;
    std::string bodyRoot;
    std::string images;
    int imageRepeats = 1;

    static ScanOptions from(const Config& config);
};

}  // namespace reelsmith
