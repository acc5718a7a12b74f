#pragma once

#include "trainer/models/text/text_encoder.h"

namespace reelsmith::wan {

/// umT5, with prompts cleaned as WanPipeline does.
const TextEncoderType& textEncoderType();

}  // namespace reelsmith::wan
