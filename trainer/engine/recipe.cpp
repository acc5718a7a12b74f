#include "trainer/engine/recipe.h"

#include "trainer/dataloader/clip_source.h"

namespace reelsmith {

void Recipe::visualizeBatch(const Batch& batch, const PreviewSink& sink) const {
    if (!batch.tensors.contains("video")) return;
    for (size_t i = 0; i < batch.captions.size(); ++i)
        sink(batch.captions[i], toFrames(toPixels(batch.tensors.at("video")[static_cast<int64_t>(i)])));
}

}  // namespace reelsmith
