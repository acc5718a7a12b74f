#pragma once

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Throws BadInput unless `folder` is new or empty. A disk's lost+found does not count, nor what an
/// interrupted publishNewFolder() left.
void expectEmptyFolder(const fs::path& folder);

/// Lets `fill` write a hidden folder, whose content then appears in `folder`. One that exists stays the same
/// folder, with its mode and owner. Throws that BadInput if `folder` has content.
///
/// The hidden folder goes however this process ends. After a power cut, the next call that writes to the same
/// place removes it.
void publishNewFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill);

}  // namespace reelsmith
