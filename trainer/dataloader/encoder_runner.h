#pragma once

#include "trainer/dataloader/cache/encoding_cache.h"
#include "trainer/dataloader/encoders.h"
#include "trainer/dataloader/options.h"
#include "trainer/dataset/captions/trigger_word.h"
#include "trainer/dataset/scan/encoded_clip.h"

namespace reelsmith {

/// Runs a recipe's frozen encoders through the cache. It encodes one clip or text at a time, and keys each by
/// everything that could change a bit of the result, so a hit equals a miss exactly.
class EncoderRunner {
public:
    struct Options {
        Device device = at::kCPU;
        at::ScalarType precision = at::kFloat;  ///< of autocast
        // Parts of the cache key.
        std::string hardware;
        std::string numerics;  ///< the instruction set or TF32, and the frozen weights' storage type

        CacheOptions cache;
        TriggerWord trigger;
        /// Is given each call of an encoder to run, so that it can explain a failure.
        std::function<void(const std::function<void()>&)> wrapEncoding;
    };

    /// The encoders are loaded when they are first needed.
    EncoderRunner(Encoders encoders, Options options, Log& log);

    /// Nothing if caching is off.
    const EncodingCache* cache() const { return cache_ ? &*cache_ : nullptr; }
    bool encodesText() const { return encoders_.contains(textEmbeddingName); }

    /// One for each encoder of pixels. Empty if there is nothing to cache.
    std::vector<std::string> clipKeys(const SampleSource& source, const SampleRequest& request) const;
    std::string textKey(const std::string& text, const std::string& name = textEmbeddingName) const;

    /// A sample's caption with the trigger word, unless it is for regularisation.
    std::string promptOf(const SampleSource& source, int64_t index, std::string caption) const;
    /// The texts that are encoded for a sample with this caption, by the names of their embeddings.
    std::map<std::string, std::string> textsOf(const SampleSource& source, int64_t index,
                                               const std::string& caption) const;

    /// The cached latents if they are all there, or else the decoded frames from `source`. For loader
    /// threads.
    NamedTensors load(const SampleSource& source, const SampleRequest& request) const;

    /// What embed() would give, on the host, if it is cached. For loader threads.
    std::optional<Tensor> cachedEmbedding(const std::string& text, const std::string& name) const;

    /// Whether addLatents() has anything to encode or to read.
    bool needsLatents(const NamedTensors& tensors) const;
    /// Adds to what load() gave the result of each encoder of pixels that is not among it.
    void addLatents(NamedTensors& tensors, const SampleSource& source, const SampleRequest& request);
    /// [T,D], in fp32
    Tensor embed(const std::string& text, const std::string& name = textEmbeddingName);

    /// Runs `work`, and then unloads the encoders that were not in memory before it.
    void withTemporaryEncoders(const std::function<void()>& work) const;

private:
    NamedTensors encode(const CachedEncoder& encoder, const std::function<Tensor()>& input,
                        const std::string& key);
    void fingerprintEncoders();
    std::string clipKey(const std::string& name, const std::string& content) const;
    void addMissingStd(NamedTensors& tensors) const;

    Encoders encoders_;
    Options options_;
    std::optional<EncodingCache> cache_;
    std::map<std::string, std::string> fingerprints_;  // by name: a digest of all but the input
    // By name, the last text and its embedding: a negative prompt is the same each time.
    std::map<std::string, std::pair<std::string, Tensor>> latest_;
};

}  // namespace reelsmith
