#pragma once

#include "trainer/text/byte_pair.h"

namespace reelsmith {

/// CLIP's tokenizer, read from the `tokenizer` folder of a model.
class ClipTokenizer {
public:
    explicit ClipTokenizer(const fs::path& folder);

    /// Exactly `length` ids: start, as much of the text as fits, end, padding.
    std::vector<int64_t> operator()(const std::string& text, int64_t length) const;

    int64_t largestId() const { return vocabulary_.largestId(); }

private:
    BytePairVocabulary vocabulary_;
    int64_t start_;
    int64_t end_;
    int64_t padding_;
};

}  // namespace reelsmith
