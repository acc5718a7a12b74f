#pragma once

#include "trainer/recipes/common/downloads/download_plan.h"

namespace reelsmith {

/// A model that a setting names, and the parts of it that a recipe reads. The download plan and the recipe's
/// constructor both take it from here, so that they ask for the same files.
struct ModelSource {
    /// `subpath` is a file or folder within the model; only that is downloaded.
    ModelSource(const Config& config, std::string key, DownloadFilter wanted = {}, std::string subpath = {});

    bool isSet() const { return !address.empty(); }
    void addTo(DownloadPlan& plan, DownloadPlan::ConfigValidator validateConfigs = {}) const;
    /// Its local path, after downloading what is missing. Throws BadInput.
    fs::path resolve(Log& log) const;

    std::string key;
    std::string address;  ///< a path or an hf:// address
    DownloadFilter wanted;
    std::string subpath;
};

}  // namespace reelsmith
