#pragma once

#include <memory>
#include <vector>

#include "trainer/base/io/files.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace reelsmith {

struct SentencePieceModel;

/// The tokenizer of T5, umT5 and Gemma. The constructors throw BadInput, naming the file.
class SentencePieceTokenizer {
public:
    /// A tokenizer.json, a SentencePiece model, or a folder that has one.
    explicit SentencePieceTokenizer(const fs::path& path);
    /// The bytes of a SentencePiece model, which came from `source`.
    SentencePieceTokenizer(std::string model, fs::path source);

    /// tokenizer.json, which transformers prefers too, or else spiece.model or tokenizer.model.
    static std::optional<fs::path> findIn(const fs::path& folder);

    /// Adds no BOS or EOS, and encodes the names of special tokens as plain text.
    std::vector<int64_t> operator()(const std::string& text) const;

    /// Throws BadInput if there is no such piece.
    int64_t id(const std::string& piece) const;
    int64_t size() const;
    const fs::path& source() const { return source_; }

private:
    void load(const SentencePieceModel& model);

    fs::path source_;
    std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
    std::vector<int64_t> byteIds_;  // empty unless this class does the byte fallback
    size_t maxPieceBytes_ = 0;      // in bytes
    bool isUnigram_ = false;
    bool whitespaceSplit_ = false;
};

}  // namespace reelsmith
