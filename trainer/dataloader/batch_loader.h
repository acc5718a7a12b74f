#pragma once

#include "trainer/dataloader/broken_clips.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/dataloader/prefetcher.h"

namespace reelsmith {

/// Like torch's DataLoader: turns a sampler's requests into batches on the device. It prefetches, replaces
/// broken clips, drops captions and applies the frozen encoders.
class BatchLoader {
public:
    struct Options {
        Prefetcher::Options loader;
        double captionDropout = 0;
        Device device = at::kCPU;
        std::shared_ptr<ClipReader> reader;  ///< optional
    };

    /// `source`, `encoderRunner` and `broken` must outlive this.
    BatchLoader(const SampleSource& source, Prefetcher::Sampler sampler, EncoderRunner& encoderRunner,
                BrokenClips& broken, const Options& options);

    Batch next(int64_t size);
    /// Loads a batch that next() has returned once more.
    Batch reload(const Batch& batch);
    /// Starts to upload and collate the next batch, as far as that needs neither an encoder nor a wait for
    /// the workers. The next call of next() must ask for the same `size`.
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
    Loaded nextPrefetched();
    Loaded nextReadable();
    Loaded wholePartOf(SampleRequest request) const;
    bool isComplete(const Loaded& sample) const;
    Batch assemble(int64_t size, const std::function<Loaded()>& take);

    const SampleSource* source_;
    EncoderRunner* encoderRunner_;
    BrokenClips* broken_;
    Options options_;
    std::optional<Batch> collated_;
    std::deque<Loaded> uploaded_;  // in the sampler's order
    Prefetcher prefetcher_;
};

}  // namespace reelsmith
