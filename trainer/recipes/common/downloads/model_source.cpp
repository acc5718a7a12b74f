#include "trainer/recipes/common/downloads/model_source.h"

#include "trainer/hub/hub.h"

namespace reelsmith {

ModelSource::ModelSource(const Config& config, std::string key, DownloadFilter wanted, std::string subpath)
    : key(std::move(key)),
      address(config.text(this->key)),
      wanted(std::move(wanted)),
      subpath(std::move(subpath)) {}

void ModelSource::addTo(DownloadPlan& plan, DownloadPlan::ConfigValidator validateConfigs) const {
    plan.add(key, wanted, std::move(validateConfigs), subpath);
}

fs::path ModelSource::resolve(Log& log) const {
    return resolveModelPath(subpath.empty() ? address : (fs::path(address) / subpath).string(), log, wanted);
}

}  // namespace reelsmith
