#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Throws BadInput unless `folder` is missing or empty. Ignores lost+found and the leftovers of an
/// interrupted publishNewFolder().
void expectEmptyFolder(const fs::path& folder);

/// Calls `fill` on a staging folder and moves its content to `folder`. An existing `folder` keeps its mode
/// and owner. Throws BadInput if `folder` is not empty.
///
/// The staging folder is removed however this process ends. After a power cut, the next call for the same
/// location removes it.
void publishNewFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill);

}  // namespace reelsmith
