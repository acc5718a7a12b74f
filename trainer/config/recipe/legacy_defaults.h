#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

/// The default that `setting` had in earlier releases, if it differs. Runs begun with it continue with it.
std::optional<Value> legacyDefault(const Schema& schema, const Setting& setting);

}  // namespace reelsmith
