#pragma once

#include "trainer/base/log.h"
#include "trainer/hub/environment.h"
#include "trainer/hub/selection.h"

namespace reelsmith {

/// Returns a local path unchanged. For hf://owner/name[@revision][/path], downloads what is missing from the
/// Hugging Face cache, like snapshot_download, and returns the path in the snapshot. A revision stays at its
/// cached commit, and a complete snapshot needs no network. Throws BadInput, or TransientError once retries
/// are exhausted.
fs::path resolveModelPath(const std::string& path, Log& log, const DownloadFilter& filter = {},
                          const HubEnvironment& environment = HubEnvironment::read());

/// What resolveModelPath() would return, or nothing if it would first have to ask the Hub.
std::optional<fs::path> tryResolveFromCache(const std::string& path, const DownloadFilter& filter = {},
                                            const HubEnvironment& environment = HubEnvironment::read());

}  // namespace reelsmith
