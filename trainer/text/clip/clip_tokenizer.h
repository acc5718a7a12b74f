#pragma once

#include "trainer/text/clip/bpe_model.h"

namespace reelsmith {

/// CLIP's tokenizer, read from the `tokenizer` folder of a model.
class ClipTokenizer {
public:
    explicit ClipTokenizer(const fs::path& folder);
    ClipTokenizer(BpeModel vocabulary, std::string paddingToken);

    /// Makes a folder from which transformers' CLIPTokenizer gives the same ids, `length` at a time.
    void write(const fs::path& folder, int64_t length) const;

    /// Exactly `length` ids: start, as much of the text as fits, end, padding.
    std::vector<int64_t> operator()(const std::string& text, int64_t length) const;

    int64_t maxTokenId() const { return vocabulary_.maxTokenId(); }

private:
    BpeModel vocabulary_;
    std::string paddingToken_;
    int64_t start_;
    int64_t end_;
    int64_t padding_;
};

}  // namespace reelsmith
