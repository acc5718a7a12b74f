#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// `cache.path`, or else the user's cache folder.
inline fs::path cacheRoot(const Config& config) {
    const std::string& path = config.text("cache.path");
    return path.empty() ? cacheFolder() : fs::path(path);
}

inline int64_t cacheLimitBytes(const Config& config) {
    return static_cast<int64_t>(config.real("cache.max_gb") * 1e9);
}

}  // namespace reelsmith
