#include "trainer/recipes/common/download_plan.h"

namespace reelsmith {

fs::path DownloadPlan::add(const std::string& key, const DownloadFilter& wanted,
                           ConfigValidator validateConfigs, const std::string& inner) {
    const std::string& path = config_->text(key);
    if (path.empty()) return {};
    fs::path place = config_->blame(key, [&] {
        return downloads_->add(inner.empty() ? path : (fs::path(path) / inner).string(), wanted);
    });
    if (validateConfigs) {
        judges_.emplace_back([config = config_, key, place, validateConfigs = std::move(validateConfigs)] {
            config->blame(key, [&] { validateConfigs(place); });
        });
    }
    return place;
}

void DownloadPlan::validateConfigs() const {
    for (const auto& each : judges_) each();
}

}  // namespace reelsmith
