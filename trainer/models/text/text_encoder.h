#pragma once

#include "trainer/base/json.h"
#include "trainer/text/sentencepiece/sentencepiece_tokenizer.h"
#include "trainer/weights/weights.h"

namespace reelsmith {

struct TextEncoderOptions {
    fs::path weights;       ///< a local folder or file
    fs::path tokenizer;     ///< likewise; if empty, inside or beside the weights, or embedded in them
    int64_t maxTokens = 0;  ///< rows of an embedding; 0 is the family's own number
    // Only some families' encoders use the next two.
    /// Lines that go before a prompt; none means the published ones.
    std::optional<std::vector<std::string>> instruction;
    int64_t motionScore = 0;  ///< appended to a prompt if above 0
};

/// A tokenizer and a frozen language model, used as a family's pipeline does in encode_prompt.
class TextEncoder {
public:
    using TokenIds = std::vector<int64_t>;

    explicit TextEncoder(int64_t maxTokens) : maxTokens_(maxTokens) {}
    TextEncoder(const TextEncoder&) = delete;
    TextEncoder& operator=(const TextEncoder&) = delete;
    virtual ~TextEncoder() = default;

    ParameterSet& parameters() { return parameters_; }
    int64_t maxTokens() const { return maxTokens_; }
    virtual int64_t width() const = 0;
    /// Everything besides the weights and the ids that affects encode().
    virtual std::string cacheKey() const = 0;

    /// Truncated, and not padded.
    virtual TokenIds tokenize(const std::string& prompt) const = 0;
    /// For negative prompts, which get no instruction.
    virtual TokenIds tokenizeNegative(const std::string& prompt) const { return tokenize(prompt); }
    /// Whether tokenize() loses the end of the prompt, or what is appended to it.
    virtual bool truncates(const std::string& prompt) const = 0;

    /// Ids [T] on the host -> [at most maxTokens(), width()] on the network's device.
    virtual Tensor encode(const Tensor& ids) const = 0;

protected:
    Device device() const { return parameters_.residency().device(); }

    /// Declares the network, and binds `weights`, which must fit `target`. Throws BadInput.
    template <typename Network, typename NetworkConfig>
    Network bindNetwork(const NetworkConfig& config, TensorFile weights, std::string_view target) {
        Network network(Weights(parameters_), config);
        parameters_.loader().bindPartial(std::move(weights), [](const std::string&) { return true; }, target);
        return network;
    }

private:
    ParameterSet parameters_;
    int64_t maxTokens_;
};

/// How a family's text encoder is recognised and opened. The functions throw BadInput.
struct TextEncoderType {
    std::string_view name;       ///< in messages
    std::string_view modelType;  ///< in its config.json
    void (*validateConfig)(const JsonFile& json);
    bool (*recognizes)(const TensorFile& file);
    /// Checks and binds a `file` that it recognises, and reads no weights.
    std::unique_ptr<TextEncoder> (*open)(const TensorFile& file, const TextEncoderOptions& options);
};

/// The config.json beside the weights, unless it describes another network, as in an original release.
std::optional<JsonFile> findTextEncoderConfig(const TensorFile& file, std::string_view modelType);

/// What a tokenizer must agree with.
struct TokenizerRequirements {
    std::string_view encoderName;
    std::string specialToken;
    int64_t vocabSize;           ///< of the embedding table
    std::string originalFolder;  ///< where an original release has it, beside the weights; or empty
};

/// The tokenizer at `given`, or with an empty path the one in or beside `file`. Throws BadInput.
SentencePieceTokenizer openSentencePieceTokenizer(const fs::path& given, const TensorFile& file,
                                                  const TokenizerRequirements& required);

}  // namespace reelsmith
