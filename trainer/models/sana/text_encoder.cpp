#include "trainer/models/sana/text_encoder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/models/text/gemma2.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::sana {
namespace {

constexpr auto encoderName = "Gemma-2";
constexpr auto bosToken = "<bos>";

/// The `chi_prompt` of NVlabs/Sana (Apache-2.0), word for word: the published weights were trained behind it.
constexpr const char* publishedInstruction =
    "Given a user prompt, generate an \"Enhanced prompt\" that provides detailed visual descriptions "
    "suitable for image generation. Evaluate the level of detail in the user prompt:\n"
    "- If the prompt is simple, focus on adding specifics about colors, shapes, sizes, textures, and "
    "spatial relationships to create vivid and concrete scenes.\n"
    "- If the prompt is already detailed, refine and enhance the existing details slightly without "
    "overcomplicating.\n"
    "Here are examples of how to transform or refine prompts:\n"
    "- User Prompt: A cat sleeping -> Enhanced: A small, fluffy white cat curled up in a round shape, "
    "sleeping peacefully on a warm sunny windowsill, surrounded by pots of blooming red flowers.\n"
    "- User Prompt: A busy city street -> Enhanced: A bustling city street scene at dusk, featuring "
    "glowing street lamps, a diverse crowd of people in colorful clothing, and a double-decker bus "
    "passing by towering glass skyscrapers.\n"
    "Please generate only the enhanced description for the prompt below and avoid including any "
    "additional commentary or evaluations:\n"
    "User Prompt: ";

class SanaTextEncoder : public TextEncoder {
public:
    SanaTextEncoder(const TensorFile& file, const TextEncoderOptions& options)
        : SanaTextEncoder(file, options, findTextEncoderConfig(file, textEncoderType().modelType)) {}

    int64_t width() const override { return config_.width; }
    // Cached embeddings are found by this exact text.
    std::string cacheKey() const override {
        return fmt::format("Gemma2 1 {} {} {} {} {} {} {}", config_.headSize, config_.slidingWindow,
                           config_.queryPreAttnScalar, config_.attnLogitSoftcapping, config_.ropeTheta,
                           config_.eps, prefixIds_);
    }

    TokenIds tokenize(const std::string& prompt) const override { return truncated(withInstruction(prompt)); }
    TokenIds tokenizeNegative(const std::string& prompt) const override { return truncated(withBos(prompt)); }

    bool truncates(const std::string& prompt) const override {
        const TokenIds ids = withInstruction(prompt);
        return std::ssize(ids) > maxTokens() + instructionRows(ids);
    }

    Tensor encode(const Tensor& ids) const override {
        const int64_t* first = ids.data_ptr<int64_t>();
        const int64_t dropped = instructionRows({first, first + ids.numel()});
        const Tensor hiddenStates = network_(toDevice(ids, device()));
        return at::cat({hiddenStates.slice(0, 0, 1), hiddenStates.slice(0, 1 + dropped)});
    }

private:
    SanaTextEncoder(const TensorFile& file, const TextEncoderOptions& options,
                    const std::optional<JsonFile>& json)
        : TextEncoder(options.maxTokens),
          config_(json ? Gemma2Config::read(*json) : Gemma2Config()),
          network_(bindNetwork<Gemma2Model>(
              config_, Gemma2Model::recognize(file).value(),
              json ? "its config.json" : "Gemma-2 2B, and has no config.json to give another size")),
          tokenizer_(openSentencePieceTokenizer(options.tokenizer, file,
                                                {encoderName, bosToken, config_.vocabSize})),
          bosId_(tokenizer_.id(bosToken)),
          instruction_(options.instruction ? fmt::to_string(fmt::join(*options.instruction, "\n"))
                                           : publishedInstruction),
          suffix_(options.motionScore > 0 ? fmt::format(" motion score: {}.", options.motionScore) : ""),
          prefixIds_(withBos(instruction_)) {
        prefixIds_.pop_back();  // a closing space becomes part of the prompt's first word
    }

    TokenIds withBos(const std::string& text) const {
        TokenIds ids = tokenizer_(text);
        ids.insert(ids.begin(), bosId_);
        return ids;
    }

    /// And with the motion score. The empty prompt gets neither.
    TokenIds withInstruction(const std::string& prompt) const {
        if (prompt.empty()) return withBos(prompt);
        TokenIds ids = withBos(instruction_ + prompt + suffix_);
        if (extendsPrefix(ids)) return ids;
        // The instruction ends inside a word, whose ids the prompt has changed.
        ids = withBos(instruction_);
        std::ranges::copy(tokenizer_(prompt + suffix_), std::back_inserter(ids));
        return ids;
    }

    bool extendsPrefix(const TokenIds& ids) const {
        return ids.size() > prefixIds_.size() &&
               std::equal(prefixIds_.begin(), prefixIds_.end(), ids.begin());
    }

    /// How many rows after the first belong to the instruction.
    int64_t instructionRows(const TokenIds& ids) const {
        return !prefixIds_.empty() && extendsPrefix(ids) ? std::ssize(prefixIds_) - 1 : 0;
    }

    TokenIds truncated(TokenIds ids) const {
        ids.resize(std::min(std::ssize(ids), maxTokens() + instructionRows(ids)));
        return ids;
    }

    Gemma2Config config_;
    Gemma2Model network_;
    SentencePieceTokenizer tokenizer_;
    int64_t bosId_;
    std::string instruction_;
    std::string suffix_;
    TokenIds prefixIds_;  // BOS and all but the last of the instruction's ids
};

}  // namespace

const TextEncoderType& textEncoderType() {
    static const TextEncoderType type{
        .name = encoderName,
        .modelType = "gemma2",
        .validateConfig = [](const JsonFile& json) { Gemma2Config::read(json); },
        .recognizes = [](const TensorFile& file) { return Gemma2Model::recognize(file).has_value(); },
        .open = [](const TensorFile& file, const TextEncoderOptions& options)
            -> std::unique_ptr<TextEncoder> { return std::make_unique<SanaTextEncoder>(file, options); }};
    return type;
}

}  // namespace reelsmith::sana
