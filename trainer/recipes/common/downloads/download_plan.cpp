#include "trainer/recipes/common/downloads/download_plan.h"

namespace reelsmith {

fs::path DownloadPlan::add(const std::string& key, const DownloadFilter& wanted, ConfigValidator validator,
                           const std::string& inner) {
    const std::string& path = config_->text(key);
    if (path.empty()) return {};
    fs::path place = config_->blame(key, [&] {
        return downloads_->add(inner.empty() ? path : (fs::path(path) / inner).string(), wanted);
    });
    if (validator) {
        validators_.emplace_back([config = config_, key, place, validator = std::move(validator)] {
            config->blame(key, [&] { validator(place); });
        });
    }
    return place;
}

void DownloadPlan::validateConfigs() const {
    for (const auto& each : validators_) each();
}

}  // namespace reelsmith
