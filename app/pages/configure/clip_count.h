#pragma once

#include <stop_token>

#include "trainer/dataset/lists/list_entry.h"

namespace reelsmith {

/// The samples in an epoch, assuming that every listed clip is usable. Opens no video, so it is much faster
/// than a scan. Throws if `path` cannot be read, or on `stop`.
int64_t countListedClips(const std::string& path, ScanOptions options, const std::stop_token& stop);

}  // namespace reelsmith
