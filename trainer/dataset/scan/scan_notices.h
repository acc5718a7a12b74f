#pragma once

#include <set>

#include "trainer/dataset/captions/trigger_word.h"
#include "trainer/dataset/scan/scan.h"

namespace reelsmith {

/// Warnings about a dataset as a whole, where it could be read in another way. Each names what chooses.
struct ScanNotices {
    int64_t frameFolders = 0;  ///< of numbered pictures, by what they were taken for
    int64_t stillFolders = 0;
    std::set<std::string> repeatFolders;
    std::set<std::string> lists;  ///< those that were read
    /// By list, the clips whose caption files were read in place of its rows.
    std::map<std::string, std::vector<std::string>> overridden;

    /// Adds these, and those that the clips themselves give rise to. `path` is the dataset's.
    void addTo(Scan& scan, const std::string& path, const ScanOptions& options) const;
};

/// Why training is refused, if captions have a [trigger] that there is no word for.
std::optional<std::string> missingTriggerWord(const Scan& scan, const TriggerWord& trigger);

}  // namespace reelsmith
