#pragma once

#include "trainer/text/clip/bpe_model.h"

namespace reelsmith {

/// CLIP's tokenizer, read from the `tokenizer` folder of a model.
class ClipTokenizer {
public:
    explicit ClipTokenizer(const fs::path& folder);
    ClipTokenizer(BpeModel vocabulary, std::string padToken);

    /// Saves a folder for transformers' CLIPTokenizer, with `length` as model_max_length.
    void write(const fs::path& folder, int64_t length) const;

    /// Exactly `length` ids: BOS, the truncated text, EOS, padding.
    std::vector<int64_t> operator()(const std::string& text, int64_t length) const;

    int64_t maxTokenId() const { return vocabulary_.maxTokenId(); }

private:
    BpeModel vocabulary_;
    std::string padToken_;
    int64_t bosId_;
    int64_t eosId_;
    int64_t padId_;
};

}  // namespace reelsmith
