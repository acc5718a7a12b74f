#include "trainer/recipes/common/prompt_encoder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/text/unicode.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/text/gemma2.h"
#include "trainer/models/text/umt5.h"
#include "trainer/text/characters.h"
#include "trainer/text/clean_text.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

using Kind = PromptEncoder::Kind;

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

const char* nameOf(Kind kind) {
    return kind == Kind::Gemma2 ? "Gemma-2" : "umT5";
}

TensorFile openEncoder(const fs::path& place) {
    const fs::path original = place / "models_t5_umt5-xxl-enc-bf16.pth";  // among the rest of Wan's release
    return openWeights(fs::is_directory(place) && fs::exists(original) ? original : place);
}

[[noreturn]] void refuse(const TensorFile& file, Kind wanted) {
    const Kind other = wanted == Kind::Gemma2 ? Kind::Umt5 : Kind::Gemma2;
    if (other == Kind::Umt5 ? Umt5::recognise(file) : Gemma2::recognise(file)) {
        throw BadInput("{} holds {}, but this model's text encoder is {}", file.path().string(),
                       nameOf(other), nameOf(wanted));
    }
    throw BadInput("{} holds no {} text encoder", file.path().string(), nameOf(wanted));
}

/// The config.json beside the weights, unless it describes another network, as in Wan's release.
std::optional<JsonFile> configOf(const TensorFile& file, const std::string& type) {
    const fs::path path = file.path().parent_path() / "config.json";
    if (!fs::exists(path)) return std::nullopt;
    JsonFile json(path);
    if (json.get<std::string>("model_type", "") != type) return std::nullopt;
    return json;
}

SentencePieceTokenizer openTokenizer(const fs::path& given, const TensorFile& file) {
    if (!given.empty()) return SentencePieceTokenizer(given);
    if (file.entries().contains(embeddedTokenizerKey)) {
        const Tensor bytes = file.read(embeddedTokenizerKey);
        return {std::string(static_cast<const char*>(bytes.data_ptr()), bytes.nbytes()), file.path()};
    }
    const fs::path folder = fs::absolute(file.path()).lexically_normal().parent_path();
    for (const fs::path& place :
         {folder, folder / "google/umt5-xxl", folder / "tokenizer", folder.parent_path() / "tokenizer"}) {
        if (SentencePieceTokenizer::findIn(place)) return SentencePieceTokenizer(place);
    }
    throw BadInput("there is no tokenizer.json, spiece.model or tokenizer.model in or beside {}",
                   file.path().string());
}

/// As Wan cleans a prompt.
std::string tidied(const std::string& prompt) {
    std::u32string text;
    for (const char32_t code : toNfc(toCodePoints(basicClean(prompt)))) {
        if (classify(code) != CharacterClass::Space) {
            text += code;
        } else if (!text.empty() && !text.ends_with(U' ')) {
            text += U' ';
        }
    }
    if (text.ends_with(U' ')) text.pop_back();
    return toUtf8(text);
}

bool startsWith(const std::vector<int64_t>& ids, const std::vector<int64_t>& start) {
    return std::ranges::mismatch(ids, start).in2 == start.end();
}

}  // namespace

PromptEncoder::PromptEncoder(const Options& options) : PromptEncoder(options, openEncoder(options.weights)) {}

PromptEncoder::PromptEncoder(const Options& options, const TensorFile& file)
    : kind_(options.kind),
      tokens_(options.tokens),
      network_(kind_ == Kind::Gemma2 ? bindGemma(file) : bindUmt5(file)),
      tokenizer_(openTokenizer(options.tokenizer, file)),
      marker_(0) {
    if (tokens_ == 0) tokens_ = kind_ == Kind::Gemma2 ? 300 : 512;
    if (tokens_ < 2) throw BadInput("a prompt needs room for at least 2 tokens, not {}", tokens_);
    try {
        marker_ = tokenizer_.id(kind_ == Kind::Gemma2 ? "<bos>" : "</s>");
    } catch (const BadInput& error) {
        throw BadInput("{}, so it is not the tokenizer of {}", error.what(), nameOf(kind_));
    }
    if (tokenizer_.size() > network_.vocabulary) {
        throw BadInput("{} has {} tokens, but the text encoder {} has only {}", tokenizer_.source().string(),
                       tokenizer_.size(), file.path().string(), network_.vocabulary);
    }
    // Tables are rounded up a little, but never by this much.
    if (tokenizer_.size() < network_.vocabulary * 99 / 100 - 128) {
        throw BadInput("{} has {} tokens, so it is not the tokenizer of {}, which has {}",
                       tokenizer_.source().string(), tokenizer_.size(), file.path().string(),
                       network_.vocabulary);
    }
    if (kind_ != Kind::Gemma2) return;
    instruction_ =
        options.instruction ? fmt::to_string(fmt::join(*options.instruction, "\n")) : publishedInstruction;
    if (options.motionScore > 0) suffix_ = fmt::format(" motion score: {}.", options.motionScore);
    opening_ = plainIds(instruction_);
    opening_.pop_back();  // a closing space becomes part of the prompt's first word
}

PromptEncoder::Network PromptEncoder::bindGemma(const TensorFile& file) {
    auto weights = Gemma2::recognise(file);
    if (!weights) refuse(file, Kind::Gemma2);
    const auto json = configOf(file, "gemma2");
    const Gemma2Config c = json ? Gemma2Config::read(*json) : Gemma2Config();
    const auto model = std::make_shared<Gemma2>(Weights(parameters_), c);
    parameters_.loader().bindPartial(
        std::move(*weights), [](const std::string&) { return true; },
        json ? "its config.json" : "Gemma-2 2B, and has no config.json to give another size");
    return {[model](const Tensor& ids) { return (*model)(ids); }, c.width, c.vocabulary,
            fmt::format("Gemma2 1 {} {} {} {} {} {}", c.headSize, c.window, c.scoreDivisor, c.softCap,
                        c.ropeBase, c.eps)};
}

PromptEncoder::Network PromptEncoder::bindUmt5(const TensorFile& file) {
    auto weights = Umt5::recognise(file);
    if (!weights) refuse(file, Kind::Umt5);
    const auto json = configOf(file, "umt5");
    const Umt5Config c = json ? Umt5Config::read(*json) : Umt5Config::of(*weights);
    const auto model = std::make_shared<Umt5>(Weights(parameters_), c);
    parameters_.loader().bindPartial(
        std::move(*weights), [](const std::string&) { return true; }, json ? "its config.json" : "umT5");
    return {[model](const Tensor& ids) { return (*model)(ids); }, c.width, c.vocabulary,
            fmt::format("UMT5 1 {} {}", c.farthest, c.eps)};
}

std::vector<int64_t> PromptEncoder::plainIds(const std::string& prompt) const {
    std::vector<int64_t> ids = tokenizer_(kind_ == Kind::Umt5 ? tidied(prompt) : prompt);
    ids.insert(kind_ == Kind::Umt5 ? ids.end() : ids.begin(), marker_);
    return ids;
}

std::vector<int64_t> PromptEncoder::instructedIds(const std::string& prompt) const {
    if (prompt.empty()) return plainIds(prompt);
    std::vector<int64_t> ids = plainIds(instruction_ + prompt + suffix_);
    if (startsWith(ids, opening_) && ids.size() > opening_.size()) return ids;
    // An instruction that ends inside a word, whose ids the prompt has changed.
    ids = plainIds(instruction_);
    std::ranges::copy(tokenizer_(prompt + suffix_), std::back_inserter(ids));
    return ids;
}

int64_t PromptEncoder::hiddenRows(const std::vector<int64_t>& ids) const {
    const bool isInstructed = !opening_.empty() && ids.size() > opening_.size() && startsWith(ids, opening_);
    return isInstructed ? std::ssize(opening_) - 1 : 0;
}

std::vector<int64_t> PromptEncoder::truncated(std::vector<int64_t> ids) const {
    const int64_t most = tokens_ + hiddenRows(ids);
    if (std::ssize(ids) <= most) return ids;
    ids.resize(most);
    if (kind_ == Kind::Umt5) ids.back() = marker_;
    return ids;
}

std::vector<int64_t> PromptEncoder::tokenize(const std::string& prompt) const {
    return truncated(instructedIds(prompt));
}

std::vector<int64_t> PromptEncoder::tokenizePlain(const std::string& prompt) const {
    return truncated(plainIds(prompt));
}

bool PromptEncoder::cutsShort(const std::string& prompt) const {
    const std::vector<int64_t> ids = instructedIds(prompt);
    return std::ssize(ids) > tokens_ + hiddenRows(ids);
}

CachedEncoder PromptEncoder::encoder(std::string name, bool isPlain) {
    const auto encode = [this](const Tensor& ids) {
        const int64_t* first = ids.data_ptr<int64_t>();
        const int64_t hidden = hiddenRows({first, first + ids.numel()});
        const Tensor rows = network_.run(toDevice(ids, parameters_.residency().device()));
        return NamedTensors{{textEmbeddingName, at::cat({rows.slice(0, 0, 1), rows.slice(0, 1 + hidden)})}};
    };
    const auto toIds = isPlain ? &PromptEncoder::tokenizePlain : &PromptEncoder::tokenize;
    return {.name = std::move(name),
            .parameters = &parameters_,
            .cacheKey = fmt::format("{} {}", network_.facts, opening_),
            .encode = encode,
            .text = TextInput{.tokenize = std::bind_front(toIds, this), .maxLength = tokens_}};
}

}  // namespace reelsmith
