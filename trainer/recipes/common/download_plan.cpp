#include "trainer/recipes/common/download_plan.h"

namespace reelsmith {

fs::path DownloadPlan::add(const std::string& key, const Wanted& wanted, Judge judge,
                           const std::string& inner) {
    const std::string& path = config_->text(key);
    if (path.empty()) return {};
    fs::path place = config_->blame(key, [&] {
        return downloads_->add(inner.empty() ? path : (fs::path(path) / inner).string(), wanted);
    });
    if (judge) {
        judges_.emplace_back([config = config_, key, place, judge = std::move(judge)] {
            config->blame(key, [&] { judge(place); });
        });
    }
    return place;
}

void DownloadPlan::judge() const {
    for (const auto& each : judges_) each();
}

}  // namespace reelsmith
