#pragma once

#include "trainer/config/config.h"
#include "trainer/hub/download_queue.h"

namespace reelsmith {

/// Collects the models that a recipe will read, so that nothing large is downloaded for a config that
/// it would refuse. Every member throws ConfigError.
class DownloadPlan {
public:
    /// Reads a model's configs, and none of its weights or vocabularies. Throws BadInput.
    using ConfigValidator = std::function<void(const fs::path&)>;

    /// The arguments must outlive this.
    DownloadPlan(const Config& config, DownloadQueue& downloads) : config_(&config), downloads_(&downloads) {}

    /// The place of the model that the setting `key` names, or of `inner` in it. Empty for an empty setting.
    fs::path add(const std::string& key, const DownloadFilter& wanted = {}, ConfigValidator validator = {},
                 const std::string& inner = {});

    void validateConfigs() const;

private:
    const Config* config_;
    DownloadQueue* downloads_;
    std::vector<std::function<void()>> validators_;
};

}  // namespace reelsmith
