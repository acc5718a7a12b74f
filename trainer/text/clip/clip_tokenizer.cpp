#include "trainer/text/clip/clip_tokenizer.h"

#include "trainer/base/json.h"
#include "trainer/base/text/unicode.h"
#include "trainer/text/characters.h"

namespace reelsmith {
namespace {

constexpr auto endOfWordSuffix = "</w>";
constexpr auto bosToken = "<|startoftext|>";
constexpr auto eosToken = "<|endoftext|>";

/// OpenCLIP models pad with "!", which is id 0, and OpenAI's with the EOS token.
std::string readPadToken(const fs::path& folder) {
    for (const char* name : {"special_tokens_map.json", "tokenizer_config.json"}) {
        if (!fs::exists(folder / name)) continue;
        const JsonFile file(folder / name);
        if (!file.has("pad_token")) continue;
        const auto& token = file.root().at("pad_token");
        const bool wrapped = token.contains("content") && token.at("content").is_string();
        return wrapped ? token.at("content").get<std::string>() : file.get<std::string>("pad_token");
    }
    return eosToken;
}

/// Rejects added tokens, as from textual inversion, which would be split like ordinary words.
BpeModel readPlainVocabulary(const fs::path& folder) {
    BpeModel vocabulary(folder);
    const auto expectKnown = [&](const JsonFile& file, const std::string& token) {
        if (!vocabulary.has(token)) file.reject(token, "is an added token, and those are not supported");
    };
    if (fs::exists(folder / "added_tokens.json")) {
        const JsonFile file(folder / "added_tokens.json");
        for (const auto& entry : file.root().items()) expectKnown(file, entry.key());
    }
    std::map<std::string, std::string> lists{{"tokenizer_config.json", "added_tokens_decoder"}};
    if (!fs::exists(folder / "vocab.json")) lists["tokenizer.json"] = "added_tokens";
    for (const auto& [name, key] : lists) {
        if (!fs::exists(folder / name)) continue;
        const JsonFile file(folder / name);
        file.expect("padding_side", "right");
        file.expect("truncation_side", "right");
        for (const auto& token : file.get(key, nlohmann::json::array()))
            expectKnown(file, JsonFile(file.path(), token).get<std::string>("content"));
    }
    return vocabulary;
}

/// CLIP's pre-tokenizer: a word is a contraction, one digit, a run of letters or a run of other symbols.
size_t wordLength(std::u32string_view text) {
    for (const std::u32string_view contraction : {U"'s", U"'t", U"'re", U"'ve", U"'m", U"'ll", U"'d"}) {
        if (text.starts_with(contraction)) return contraction.size();
    }
    const CharacterClass kind = classify(text.front());
    size_t length = 1;
    while (kind != CharacterClass::Number && length < text.size() && classify(text[length]) == kind) ++length;
    return length;
}

}  // namespace

ClipTokenizer::ClipTokenizer(const fs::path& folder)
    : ClipTokenizer(readPlainVocabulary(folder), readPadToken(folder)) {}

ClipTokenizer::ClipTokenizer(BpeModel vocabulary, std::string padToken)
    : vocabulary_(std::move(vocabulary)),
      padToken_(std::move(padToken)),
      bosId_(vocabulary_.id(bosToken)),
      eosId_(vocabulary_.id(eosToken)),
      padId_(vocabulary_.id(padToken_)) {
    for (int byte = 0; byte < 256; ++byte) {  // so that any text can be encoded
        const std::string& symbol = BpeModel::byteToUnicode(static_cast<unsigned char>(byte));
        vocabulary_.id(symbol);
        vocabulary_.id(symbol + endOfWordSuffix);
    }
}

void ClipTokenizer::write(const fs::path& folder, int64_t length) const {
    fs::create_directories(folder);
    vocabulary_.write(folder);
    const Json config{{"tokenizer_class", "CLIPTokenizer"},
                      {"model_max_length", length},
                      {"bos_token", bosToken},
                      {"eos_token", eosToken},
                      {"unk_token", eosToken},
                      {"pad_token", padToken_},
                      {"split_special_tokens", true}};  // or else a "!" in a prompt would be read as padding
    writeAtomically(folder / "tokenizer_config.json", dumpJson(config, 2) + "\n");
}

std::vector<int64_t> ClipTokenizer::operator()(const std::string& text, int64_t length) const {
    constexpr size_t maxWordLength = 4096;  // fills any context, and bounds the quadratic merging
    const std::u32string normal = lowercase(toNfc(toCodePoints(text)));
    std::vector<int64_t> ids{bosId_};
    for (std::u32string_view rest = normal; !rest.empty() && std::ssize(ids) < length;) {
        const auto word = rest.substr(0, wordLength(rest.substr(0, maxWordLength)));
        if (classify(word.front()) != CharacterClass::Space)
            vocabulary_.encode(toUtf8(word), endOfWordSuffix, ids);
        rest.remove_prefix(word.size());
    }
    ids.resize(std::min(std::ssize(ids), length - 1));
    ids.push_back(eosId_);
    ids.resize(length, padId_);
    return ids;
}

}  // namespace reelsmith
