#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

/// What earlier releases did where a config left `setting` out, if that is no longer its default. A run that
/// began so continues so.
std::optional<Value> legacyDefault(const Schema& schema, const Setting& setting);

}  // namespace reelsmith
