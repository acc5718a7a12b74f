#pragma once

#include "trainer/dataloader/cache/encoding_cache.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Runs a recipe's encoders through the cache. It encodes one clip or caption at a time, and keys each by all
/// that could change a bit of the result, so a hit gives exactly what a miss does.
class Encodings {
public:
    /// The encoders need not be loaded: they are when first needed.
    Encodings(const Recipe& recipe, const Config& config, Compute compute, Log& log);

    /// Nothing if caching is off.
    const EncodingCache* cache() const { return cache_ ? &*cache_ : nullptr; }
    bool encodesText() const { return encoders_.contains(textEmbeddingName); }

    /// One for each encoder of pixels. Empty if there is nothing to cache.
    std::vector<std::string> clipKeys(const SampleSource& source, const SampleRequest& request) const;
    std::string textKey(const std::string& text, const std::string& name = textEmbeddingName) const;

    /// With the trigger word.
    std::string captionOf(const SampleSource& source, int64_t index) const;
    /// A sample's texts that are encoded, by the names of their embeddings.
    std::map<std::string, std::string> textsOf(const SampleSource& source, int64_t index) const;

    /// What the encoders of pixels give, if all of it is cached, or else what `source` gives. For loader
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
    void identifyEncoders(const Config& config);
    std::string clipKey(const std::string& name, const std::string& content) const;
    void addMissingDeviation(NamedTensors& tensors) const;

    Encoders encoders_;
    Config config_;
    Compute compute_;
    std::optional<EncodingCache> cache_;
    std::map<std::string, std::string> identities_;  // by name: a digest of all but the input
    // By name, the last text and its embedding: a negative prompt is the same each time.
    std::map<std::string, std::pair<std::string, Tensor>> latest_;
    std::string trigger_;
    bool enforcesTrigger_;
};

/// `caption`, after `word` and a comma unless it has that word. With `tokenize`, it must have it where the
/// text encoder still reads.
std::string withTriggerWord(const std::string& caption, const std::string& word,
                            const Tokenize& tokenize = {});

/// Whether the trigger word has to reach the model, so that a pre-encoded clip's own embedding will not do.
bool enforcesTriggerWord(const Config& config);

}  // namespace reelsmith
