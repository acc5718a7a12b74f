#pragma once

#include "trainer/config/schema.h"

// For recipes that start from stored motion modules.

namespace reelsmith {

Setting resnetNormSetting();
Setting otherBaseSetting();

}  // namespace reelsmith
