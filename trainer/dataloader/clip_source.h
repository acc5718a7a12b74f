#pragma once

#include "trainer/dataloader/batch.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// Gives each clip as "video": bytes [F,H,W,3], which cross to a GPU in a quarter of the time of floats.
/// A pre-encoded clip gives the tensors in its file instead.
class ClipSource : public SampleSource {
public:
    explicit ClipSource(ClipDataset dataset) : dataset_(std::move(dataset)) {}

    const ClipDataset& dataset() const { return dataset_; }

    /// Where the crops of `data.crop_scales` are resized. Those left to the device come with a
    /// `targetSizeKey`.
    enum class ResizeRule : uint8_t { OnHost, WhereFaster, OnDevice };
    void resize(ResizeRule resizing) { resizing_ = resizing; }

    int64_t size() const override { return dataset_.size(); }
    std::string name(int64_t index) const override { return dataset_.clip(index).name(); }
    FrameRange frameRange(int64_t index) const override;
    std::string caption(int64_t index) const override {
        return std::string(dataset_.clip(index).caption.value_or(""));
    }
    /// Each in every order that it is shuffled into.
    std::vector<std::string> alternatives(int64_t index) const override;
    /// Shuffled only in training.
    std::string drawCaption(const SampleRequest& request) const override;
    const SourceOptions& sourceOptions(int64_t index) const override {
        return *dataset_.scanned(index).source;
    }
    std::string sourceKey(int64_t index) const override;
    bool isCopy(int64_t index) const override { return dataset_.scanned(index).isCopy(); }
    int64_t repeats(int64_t index) const override { return dataset_.clip(index).repeats; }
    int bucket(int64_t index) const override { return dataset_.clip(index).bucket; }
    std::string bucketName(int bucket) const override;

    /// Throws BrokenClip.
    NamedTensors load(const SampleRequest& request) const override;
    NamedTensors loadLossWeighting(const SampleRequest& request) const override;
    std::string contentKey(const SampleRequest& request) const override;
    VariantCounts variantCounts(int64_t index) const override;

private:
    ClipView viewOf(const SampleRequest& request) const;

    ClipDataset dataset_;
    ResizeRule resizing_ = ResizeRule::OnHost;
};

/// [F,H,W,3]. Copied by hand: an ATen copy would start a team of OpenMP threads for each loader thread.
Tensor toBytes(const Frames& frames);

/// Bytes to floats in [-1,1].
Tensor toPixels(const Tensor& bytes);

/// [F,H,W,3] in [-1,1], rounded and clamped.
Frames toFrames(const Tensor& pixels);

/// [F,H,W]: `data.frames`, `data.height` and `data.width`, snapped as the training clips are.
Shape nominalClipShape(const Config& config, const ClipRequirements& needs);

}  // namespace reelsmith
