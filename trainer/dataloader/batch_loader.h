#pragma once

#include "trainer/dataloader/prefetcher.h"
#include "trainer/dataloader/broken_clips.h"
#include "trainer/dataloader/encodings.h"

namespace reelsmith {

/// Turns a sequence of visits into batches as a recipe takes them: read ahead, with broken clips replaced,
/// captions dropped and frozen encoders applied.
class BatchLoader {
public:
    struct Options {
        Prefetcher::Options loader;
        double captionDropout = 0;
        Device device = at::kCPU;
    };

    /// `source`, `encodings` and `broken` must outlive this.
    BatchLoader(const SampleSource& source, Prefetcher::Sampler order, Encodings& encodings,
                BrokenClips& broken, const Options& options);

    Batch next(int64_t size);
    /// A batch that next() has given, read anew.
    Batch reload(const Batch& drawn);
    /// Starts to copy the next batch to the device, and queues its collation, as far as that needs neither an
    /// encoder nor a wait for the loader. The next call of next() must ask for the same `size`.
    void prefetch(int64_t size);

private:
    struct Loaded {
        SampleRequest request;
        NamedTensors tensors;
        std::exception_ptr failure;  ///< in place of the tensors
    };

    bool dropsCaption(const SampleRequest& request) const;
    /// By the names of their embeddings.
    std::map<std::string, std::string> textsOf(const SampleRequest& request) const;
    /// All that needs no encoder, pinned for a GPU. On any thread.
    NamedTensors load(const SampleRequest& request) const;
    Loaded nextFromLoader();
    Loaded nextSound();
    bool isComplete(const Loaded& sample) const;
    Batch assemble(int64_t size, const std::function<Loaded()>& take);

    const SampleSource* source_;
    Encodings* encodings_;
    BrokenClips* broken_;
    Options options_;
    std::optional<Batch> collated_;
    std::deque<Loaded> uploaded_;  // in the order of the visits
    Prefetcher loader_;
};

}  // namespace reelsmith
