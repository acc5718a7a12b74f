#pragma once

#include <functional>

#include "trainer/dataloader/batch.h"
#include "trainer/dataset/captions/trigger_word.h"
#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// What a text encoder reads.
struct TextInput {
    using TextOf = std::function<std::string(const SampleSource&, int64_t index)>;

    Tokenize tokenize;
    int64_t maxLength = 0;  ///< a shorter embedding is cached as it is, and padded to this with zeros
    /// A sample's text. Without this, "text_embedding" reads the caption, and any other serves only previews.
    TextOf textOf;
};

/// A frozen network's work on one sample, which the data loader does, and caches, before the recipe sees it.
struct CachedEncoder {
    std::string name;  ///< of the tensor that it adds to the batch
    ParameterSet* parameters;
    std::string cacheKey;  ///< everything besides the weights and the input that affects the output
    /// Pixels [F,H,W,3] in [-1,1] -> `name` and any other tensors; or, for a text encoder, ids [T] on the
    /// host -> "text_embedding" [T,D].
    std::function<NamedTensors(const Tensor&)> encode;
    std::optional<TextInput> text;  ///< without it, the encoder reads the clip's pixels
};

/// A recipe's frozen encoders. They are in memory only while they are needed, so a preview that uses one of
/// their networks must call ensureLoaded().
struct Encoders {
    /// Any number of either kind. "latent_mean" is the VAE's, and "text_embedding" the caption's.
    std::vector<CachedEncoder> list;
    Tokenize tokenizeCaption;         ///< also where the text encoder trains, and so is not in the list
    ParameterSet* decoder = nullptr;  ///< a VAE that only previews need
    bool embedsFirst = false;         ///< previews unload the text encoders before they sample
    /// What previews embed, each after the name of its encoder.
    std::vector<std::pair<std::string, std::string>> previewTexts;

    bool contains(std::string_view name) const;
    const CachedEncoder& at(std::string_view name) const;
    bool readsPixels() const;

    /// Each once.
    std::vector<ParameterSet*> textNetworks() const;
    std::vector<ParameterSet*> networks() const;
    bool has(const ParameterSet& network) const { return std::ranges::count(networks(), &network) > 0; }
};

}  // namespace reelsmith
