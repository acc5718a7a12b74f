#pragma once

#include "trainer/recipes/outpaint/pipeline.h"

namespace reelsmith::outpaint {

/// Fills one window of each of this rank's share of the `preview.clips`, and shows it as three panels: the
/// clip, what the model is given, and the result.
void previewWindows(const Pipeline& model, const Config& config, const PreviewContext& context);

/// Each row of a training batch as its window, the masked window and the anchor, side by side.
void showWindows(const Batch& batch, const PreviewSink& sink);

}  // namespace reelsmith::outpaint
