#pragma once

#include "trainer/data/batch.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// Gives each clip as "video": bytes [F,H,W,3], which cross to a GPU in a quarter of the time of floats.
class ClipSource : public SampleSource {
public:
    /// Throws BadInput if the clips are of several shapes.
    explicit ClipSource(ClipDataset dataset);

    int64_t size() const override { return dataset_.size(); }
    std::string name(int64_t index) const override { return dataset_.clip(index).name(); }
    Sample load(int64_t index, Seed seed) const override;

private:
    ClipDataset dataset_;
};

/// Bytes to floats in [-1,1].
Tensor toPixels(const Tensor& bytes);

/// [F,H,W,3] in [-1,1], rounded and clamped.
Frames toFrames(const Tensor& pixels);

/// Rejects a `data.width` or `data.height` that is no multiple of what the model needs.
void expectSidesDivisible(const Config& config, int64_t multiple);

}  // namespace reelsmith
