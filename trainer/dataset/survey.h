#pragma once

#include "trainer/dataset/caption_book.h"

namespace reelsmith {

/// All that a viewer shows of a dataset: what training would use, and what it would leave out or warn of.
struct Survey {
    std::shared_ptr<const CaptionBook> book;
    std::vector<Finding> leftOut;
    std::vector<Finding> remarks;
};

/// Needs only the `data` settings. `progress` is that of ScanWatcher. Throws ConfigError, but not because
/// no clip is left.
Survey surveyDataset(const Config& config, const ModelNeeds& needs,
                     const std::function<void(int64_t, int64_t)>& progress = {});

}  // namespace reelsmith
