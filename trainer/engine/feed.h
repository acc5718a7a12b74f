#pragma once

#include "trainer/data/loader.h"
#include "trainer/engine/broken_clips.h"
#include "trainer/engine/encodings.h"

namespace reelsmith {

/// Turns a sequence of visits into batches as a recipe takes them: read ahead, with broken clips replaced,
/// captions dropped and frozen encoders applied.
class Feed {
public:
    struct Options {
        Loader::Options loader;
        double captionDropout = 0;
        Device device = at::kCPU;
    };

    /// `source`, `encodings` and `broken` must outlive this.
    Feed(const SampleSource& source, Loader::Order order, Encodings& encodings, BrokenClips& broken,
         const Options& options);

    Batch next(int64_t size);

private:
    std::pair<Visit, NamedTensors> nextSound();

    const SampleSource* source_;
    Encodings* encodings_;
    BrokenClips* broken_;
    Options options_;
    Loader loader_;
};

/// `train.caption_dropout`, or 0 for a recipe without captions.
double captionDropout(const Config& config);

}  // namespace reelsmith
