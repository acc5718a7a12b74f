#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/text/sentencepiece/sentencepiece_tokenizer.h"

namespace reelsmith {

/// From a prompt to what a video transformer attends to: Gemma-2 as SANA-Video uses it, or umT5 as Wan does.
class PromptEncoder {
public:
    enum class Kind : uint8_t { Gemma2, Umt5 };
    struct Options {
        Kind kind;
        fs::path weights;    ///< a local folder or file
        fs::path tokenizer;  ///< likewise; empty: inside or beside the weights, or embedded in them
        int64_t tokens = 0;  ///< rows of an embedding; 0 is the published 300 or 512
        /// Gemma only. Lines that go before the prompt; none is the published instruction.
        std::optional<std::vector<std::string>> instruction;
        int64_t motionScore = 0;  ///< Gemma only; said after the prompt if above 0
    };

    /// Checks and binds the files, and reads no weights. Throws BadInput.
    explicit PromptEncoder(const Options& options);

    ParameterSet& parameters() { return parameters_; }
    int64_t width() const { return network_.width; }
    int64_t tokens() const { return tokens_; }

    /// Unpadded and truncated, with instruction and motion score. The empty prompt gets neither.
    std::vector<int64_t> tokenize(const std::string& prompt) const;
    /// Without them, for negative prompts.
    std::vector<int64_t> tokenizePlain(const std::string& prompt) const;
    /// Whether tokenize() loses the end of the prompt, or the motion score.
    bool cutsShort(const std::string& prompt) const;

    /// For texts that go through tokenize(), or tokenizePlain() if `isPlain`. It gives at most tokens() rows.
    CachedEncoder encoder(std::string name, bool isPlain = false);

private:
    struct Network {
        std::function<Tensor(const Tensor& ids)> run;
        int64_t width;
        int64_t vocabulary;
        std::string facts;
    };

    PromptEncoder(const Options& options, const TensorFile& file);
    Network bindGemma(const TensorFile& file);
    Network bindUmt5(const TensorFile& file);

    std::vector<int64_t> plainIds(const std::string& prompt) const;
    std::vector<int64_t> instructedIds(const std::string& prompt) const;
    std::vector<int64_t> truncated(std::vector<int64_t> ids) const;
    /// How many rows after the first belong to the instruction, and are left out of the embedding.
    int64_t hiddenRows(const std::vector<int64_t>& ids) const;

    Kind kind_;
    int64_t tokens_;
    ParameterSet parameters_;
    Network network_;
    SentencePieceTokenizer tokenizer_;
    int64_t marker_;  // Gemma's start, or umT5's end
    std::string instruction_;
    std::string suffix_;
    std::vector<int64_t> opening_;  // the start and all but the last of the instruction's ids
};

}  // namespace reelsmith
