#pragma once

#include "trainer/models/text/text_encoder.h"

namespace reelsmith::sana {

/// Gemma-2, prompted with an instruction whose rows are left out of the embedding, as in SanaVideoPipeline.
const TextEncoderType& textEncoderType();

}  // namespace reelsmith::sana
