#pragma once

#include <stop_token>

#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// The visits in an epoch if all that `path` lists is a usable clip. Opens no video, so it is far quicker
/// than a scan. Throws if `path` cannot be read, or on `stop`.
int64_t countListedClips(const std::string& path, const ScanOptions& options, const std::stop_token& stop);

}  // namespace reelsmith
