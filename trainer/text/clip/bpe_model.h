#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A byte-level BPE model, as in tokenizers: a vocabulary and ranked merges, with each byte mapped to a
/// printable character.
class BpeModel {
public:
    /// From vocab.json and merges.txt, or else tokenizer.json.
    explicit BpeModel(const fs::path& folder);
    /// A token's id is its index in `tokens`. Each merge is "left right". `source` is named in messages.
    BpeModel(fs::path source, const std::vector<std::string>& tokens, const std::vector<std::string>& merges);

    /// As vocab.json and merges.txt.
    void write(const fs::path& folder) const;

    bool has(const std::string& token) const { return ids_.contains(token); }
    /// Throws BadInput if there is no such token.
    int64_t id(const std::string& token) const;
    int64_t maxTokenId() const;

    /// Appends the ids of one word, whose last symbol carries `endOfWordSuffix`.
    void encode(std::string_view word, std::string_view endOfWordSuffix, std::vector<int64_t>& ids) const;

    static const std::string& byteToUnicode(unsigned char byte);

private:
    void addMerge(std::string pair);

    fs::path source_;
    std::unordered_map<std::string, int64_t> ids_;
    std::unordered_map<std::string, size_t> ranks_;  // "left right"
};

}  // namespace reelsmith
