#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

/// `yaml` with the setting `key` ("seed" or "section.name") set to `entry`, and added if it was absent.
/// yaml-cpp drops comments, so the change is spliced into the text: every comment survives, and so do the
/// order and layout of all other lines. Lines must end in "\n". Throws BadInput if `yaml` is not valid.
std::string withSetting(const std::string& yaml, const std::string& key, const Entry& entry);

}  // namespace reelsmith
