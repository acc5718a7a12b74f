#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// A new run that starts from an export of another run's checkpoint.
struct FollowUp {
    std::string title;  ///< "Train stage 2"
    std::string summary;
    std::string fileName;         ///< for the new config
    Config config;                ///< of the new run, before `inputs` and `weightsKey` are set
    std::vector<Setting> inputs;  ///< the integers and paths to ask the user for
    TextList exportOverrides;     ///< "KEY=VALUE", for `reelsmith export`
    std::string weightsKey;       ///< the setting that takes the export's folder
};

}  // namespace reelsmith
