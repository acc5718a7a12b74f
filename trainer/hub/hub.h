#pragma once

#include "trainer/base/log.h"
#include "trainer/hub/environment.h"
#include "trainer/hub/selection.h"

namespace reelsmith {

/// A plain path as it is. For hf://owner/name[@revision][/path], its place in the Hugging Face cache, after
/// downloading what is missing there. A revision stays at the commit that the cache has for it, and what is
/// complete there needs no network. Throws BadInput, or TransientError for a fault of the network that
/// lasts.
fs::path resolveModelPath(const std::string& path, Log& log, const DownloadFilter& filter = {},
                          const HubEnvironment& environment = HubEnvironment::read());

/// What resolveModelPath() would return, or nothing if it would first have to ask the Hub.
std::optional<fs::path> tryResolveFromCache(const std::string& path, const DownloadFilter& filter = {},
                                            const HubEnvironment& environment = HubEnvironment::read());

}  // namespace reelsmith
