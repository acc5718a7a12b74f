#pragma once

#include "trainer/base/files.h"

namespace reelsmith {

/// Throws BadInput unless `folder` is new or empty.
void expectUnused(const fs::path& folder);

/// As publishFolder(), but throws that BadInput if `folder` has content.
void publishNewFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill);

}  // namespace reelsmith
