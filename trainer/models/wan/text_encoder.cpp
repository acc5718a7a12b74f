#include "trainer/models/wan/text_encoder.h"

#include "trainer/models/spec/family_spec.h"
#include "trainer/models/text/umt5.h"
#include "trainer/text/clean_text.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::wan {
namespace {

constexpr auto encoderName = "umT5";
constexpr auto eosToken = "</s>";

class WanTextEncoder : public TextEncoder {
public:
    WanTextEncoder(const TensorFile& file, const TextEncoderOptions& options)
        : WanTextEncoder(file, options, Umt5EncoderModel::recognize(file).value(),
                         findTextEncoderConfig(file, textEncoderType().modelType)) {}

    int64_t width() const override { return config_.width; }
    // Cached embeddings are found by this exact text.
    std::string cacheKey() const override {
        return fmt::format("UMT5 1 {} {} []", config_.maxDistance, config_.eps);
    }

    TokenIds tokenize(const std::string& prompt) const override {
        TokenIds ids = tokenizer_(promptClean(prompt));
        ids.resize(std::min(std::ssize(ids), maxTokens() - 1));
        ids.push_back(eosId_);
        return ids;
    }

    bool truncates(const std::string& prompt) const override {
        return std::ssize(tokenizer_(promptClean(prompt))) >= maxTokens();
    }

    Tensor encode(const Tensor& ids) const override { return network_(toDevice(ids, device())); }

private:
    WanTextEncoder(const TensorFile& file, const TextEncoderOptions& options, TensorFile weights,
                   const std::optional<JsonFile>& json)
        : TextEncoder(options.maxTokens),
          config_(json ? Umt5Config::read(*json) : Umt5Config::infer(weights)),
          network_(bindNetwork<Umt5EncoderModel>(config_, std::move(weights),
                                                 json ? "its config.json" : encoderName)),
          tokenizer_(openSentencePieceTokenizer(
              options.tokenizer, file,
              {encoderName, eosToken, config_.vocabSize, spec().originalPaths.find("tokenizer")->second})),
          eosId_(tokenizer_.id(eosToken)) {}

    Umt5Config config_;
    Umt5EncoderModel network_;
    SentencePieceTokenizer tokenizer_;
    int64_t eosId_;
};

}  // namespace

const TextEncoderType& textEncoderType() {
    static const TextEncoderType type{
        .name = encoderName,
        .modelType = "umt5",
        .validateConfig = [](const JsonFile& json) { Umt5Config::read(json); },
        .recognizes = [](const TensorFile& file) { return Umt5EncoderModel::recognize(file).has_value(); },
        .open = [](const TensorFile& file, const TextEncoderOptions& options)
            -> std::unique_ptr<TextEncoder> { return std::make_unique<WanTextEncoder>(file, options); }};
    return type;
}

}  // namespace reelsmith::wan
