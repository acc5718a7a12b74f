#pragma once

#include "trainer/dataset/captions/caption_store.h"

namespace reelsmith {

/// All that a viewer shows of a dataset: what training would use, and what it would skip or warn about.
struct DatasetOverview {
    std::shared_ptr<const CaptionStore> captionStore;
    std::vector<ScanIssue> skipped;
    std::vector<ScanIssue> warnings;
};

/// Needs only the `data` settings. Throws ConfigError, but not because
/// no clip is left.
DatasetOverview inspectDataset(const Config& config, const ClipRequirements& requirements,
                               const ScanProgressCallback& progress = {});

}  // namespace reelsmith
