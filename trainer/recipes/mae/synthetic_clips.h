#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith::mae {

/// A dataset whose samples are all one clip of noise, which costs nothing to read: for measuring throughput.
class SyntheticClips : public SampleSource {
public:
    /// `clip` is [F,H,W].
    explicit SyntheticClips(const Shape& clip)
        : video_(at::randint(255, {clip[0], clip[1], clip[2], 3}, makeGenerator(Seed() / "synthetic"),
                             at::kByte)) {}

    int64_t size() const override { return 160'000; }
    std::string name(int64_t index) const override { return fmt::format("synthetic clip {}", index); }
    FrameRange frameRange(int64_t index) const override { return {.content = static_cast<uint64_t>(index)}; }
    std::string bucketName(int /*bucket*/) const override {
        return fmt::format("{}×{}×{}, synthetic", video_.size(2), video_.size(1), video_.size(0));
    }
    NamedTensors load(const SampleRequest& /*request*/) const override { return {{"video", video_}}; }

private:
    Tensor video_;
};

}  // namespace reelsmith::mae
