#include "trainer/text/sentencepiece/tokenizer_json.h"

#include <openssl/evp.h>
#include <protozero/pbf_writer.hpp>

#include <unordered_map>
#include <unordered_set>

#include "trainer/base/text/unicode.h"
#include "trainer/text/sentencepiece/model_proto.h"

namespace reelsmith {
namespace {

using nlohmann::json;

constexpr const char* metaspace = "▁";
constexpr size_t maxPieces = 1'000'000;

/// Numbered as in sentencepiece_model.proto.
enum class ModelType : uint8_t { Unigram = 1, Bpe = 2 };

struct Piece {
    /// Numbered as in sentencepiece_model.proto. No text ever becomes a control piece.
    enum class Type : uint8_t { Normal = 1, Unknown = 2, Control = 3, UserDefined = 4 };

    std::string text;
    float score = 0;
    Type type = Type::Normal;
};

struct NormalizerSpec {
    std::string precompiledCharsmap;
    bool escapeWhitespaces = false;
    bool addDummyPrefix = false;
    bool removeExtraWhitespaces = false;
    bool whitespaceSplit = false;
};

std::string fromBase64(const std::string& text) {
    std::string bytes(text.size(), '\0');
    const int length =
        EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    const auto padding = static_cast<int>(text.size() - (text.find_last_not_of('=') + 1));
    if (length < padding) throw BadInput("its precompiled_charsmap is damaged");
    bytes.resize(length - padding);
    return bytes;
}

/// Takes a normalizer or a pre-tokenizer.
void addStep(const json& step, NormalizerSpec& to) {
    if (step.is_null()) return;
    const std::string type = step.at("type");
    const json pattern = step.value("pattern", json());
    const bool isOfSpace = pattern == json{{"String", " "}};
    if (type == "Sequence") {
        for (const json& inner : step.at(step.contains("normalizers") ? "normalizers" : "pretokenizers"))
            addStep(inner, to);
    } else if (type == "Precompiled") {
        if (const json& map = step.at("precompiled_charsmap"); !map.is_null())
            to.precompiledCharsmap = fromBase64(map);
    } else if (type == "Metaspace" && step.at("replacement") == metaspace) {
        to.escapeWhitespaces = true;
        to.addDummyPrefix =
            step.value("add_prefix_space", true) && step.value("prepend_scheme", "") != "never";
    } else if (type == "Prepend" && step.at("prepend") == metaspace) {
        to.addDummyPrefix = true;
    } else if (type == "Replace" && isOfSpace && step.at("content") == metaspace) {
        to.escapeWhitespaces = true;
    } else if (type == "Strip" || (type == "Replace" && pattern == json{{"Regex", " {2,}"}})) {
        to.removeExtraWhitespaces = true;
    } else if (type == "WhitespaceSplit") {
        to.removeExtraWhitespaces = to.whitespaceSplit = true;
    } else if (type != "Split" || !isOfSpace ||
               !to.escapeWhitespaces) {  // with no space left, that does nothing
        throw BadInput("it is not a SentencePiece tokenizer, having a {} step", type);
    }
}

Piece& pieceAt(std::vector<Piece>& pieces, const json& id) {
    if (!id.is_number_unsigned() || id >= maxPieces) throw BadInput("{} is no id for a token", id.dump());
    if (id >= pieces.size()) pieces.resize(id.get<size_t>() + 1);
    return pieces[id.get<size_t>()];
}

bool isOneCharacter(const std::string& text) {
    return toCodePoints(text).size() == 1;
}

std::vector<Piece> unigramPieces(const json& model) {
    std::vector<Piece> pieces;
    pieces.reserve(model.at("vocab").size());
    for (const json& row : model.at("vocab")) {
        const std::string text = row.at(0);
        const bool isByte = text.size() == 6 && text.starts_with("<0x") && text.ends_with('>');
        pieces.push_back({text, row.at(1), isByte ? Piece::Type::Control : Piece::Type::Normal});
    }
    pieceAt(pieces, model.at("unk_id")).type = Piece::Type::Unknown;
    return pieces;
}

/// SentencePiece merges the pair that gives the highest-scoring piece, so a piece's score is minus the rank
/// of its first merge.
std::vector<Piece> bpePieces(const json& model) {
    std::unordered_map<std::string, size_t> ranks;
    size_t rank = 0;
    for (const json& merge : model.at("merges").get_ref<const json::array_t&>()) {
        std::string joined;
        if (merge.is_string()) {
            joined = merge;
            std::erase(joined, ' ');
        } else {
            joined = merge.at(0).get<std::string>() + merge.at(1).get<std::string>();
        }
        ranks.emplace(std::move(joined), rank++);
    }
    std::vector<Piece> pieces;
    for (const auto& [text, id] : model.at("vocab").get_ref<const json::object_t&>()) {
        Piece& piece = pieceAt(pieces, id);
        piece.text = text;
        if (const auto merge = ranks.find(text); merge != ranks.end()) {
            piece.score = -static_cast<float>(merge->second);
        } else if (!isOneCharacter(text)) {
            piece.type = Piece::Type::Control;
        }
    }
    pieceAt(pieces, model.at("vocab").at(model.at("unk_token").get<std::string>())).type =
        Piece::Type::Unknown;
    return pieces;
}

void addTokens(const json& added, std::vector<Piece>& pieces) {
    for (const json& token : added) {
        Piece& piece = pieceAt(pieces, token.at("id"));
        // Added tokens are matched before spaces become ▁, so runs of spaces still go through the model.
        const bool isOfSpaces = piece.type == Piece::Type::Normal && piece.text.starts_with(metaspace);
        piece.text = token.at("content");
        if (isOfSpaces || piece.type == Piece::Type::Unknown) continue;
        const bool isSpecial = token.value("special", false) && !isOneCharacter(piece.text);
        piece.type = isSpecial ? Piece::Type::Control : Piece::Type::UserDefined;
    }
}

/// Ids must not shift, so a piece that SentencePiece would reject becomes an unused control piece.
void fillGaps(std::vector<Piece>& pieces) {
    std::unordered_set<std::string> seen;
    for (size_t id = 0; id < pieces.size(); ++id) {
        const std::string& text = pieces[id].text;
        if (text.empty() || text.find('\0') != std::string::npos || !seen.insert(text).second)
            pieces[id] = {fmt::format("<no piece {}>", id), 0, Piece::Type::Control};
    }
}

std::string serializeModelProto(const std::vector<Piece>& pieces, ModelType modelType,
                                const NormalizerSpec& normalizer) {
    std::string bytes;
    protozero::pbf_writer model(bytes);
    for (const auto& [text, score, type] : pieces) {
        protozero::pbf_writer piece(model, ModelProtoField::pieces);
        piece.add_string(PieceField::piece, text);
        piece.add_float(PieceField::score, score);
        piece.add_enum(PieceField::type, static_cast<int32_t>(type));
    }
    protozero::pbf_writer(model, ModelProtoField::trainerSpec)
        .add_enum(TrainerSpecField::modelType, static_cast<int32_t>(modelType));
    protozero::pbf_writer spec(model, ModelProtoField::normalizerSpec);
    spec.add_bytes(NormalizerSpecField::precompiledCharsmap, normalizer.precompiledCharsmap);
    spec.add_bool(NormalizerSpecField::addDummyPrefix, normalizer.addDummyPrefix);
    spec.add_bool(NormalizerSpecField::removeExtraWhitespaces, normalizer.removeExtraWhitespaces);
    spec.commit();
    return bytes;
}

SentencePieceModel convert(const json& root) {
    const json& model = root.at("model");
    const std::string type = model.value("type", model.contains("merges") ? "BPE" : "Unigram");
    if (type != "Unigram" && type != "BPE") throw BadInput("it is {}, not Unigram or BPE", type);
    NormalizerSpec normalizer;
    for (const char* key : {"normalizer", "pre_tokenizer"}) addStep(root.value(key, json()), normalizer);
    if (!normalizer.escapeWhitespaces)
        throw BadInput("it is not a SentencePiece tokenizer, which writes spaces as {}", metaspace);

    std::vector<Piece> pieces = type == "BPE" ? bpePieces(model) : unigramPieces(model);
    addTokens(root.value("added_tokens", json()), pieces);
    fillGaps(pieces);

    return {serializeModelProto(pieces, type == "BPE" ? ModelType::Bpe : ModelType::Unigram, normalizer),
            model.value("byte_fallback", false), normalizer.whitespaceSplit};
}

}  // namespace

SentencePieceModel convertTokenizerJson(const JsonFile& tokenizer) {
    try {
        return convert(tokenizer.root());
    } catch (const json::exception& error) {
        const std::string_view message = error.what();  // "[json.exception.out_of_range.403] key..."
        throw BadInput("{} is damaged, or no tokenizer: {}", tokenizer.path().string(),
                       message.substr(message.find(']') + 2));
    } catch (const BadInput& error) {
        throw BadInput("cannot use {}: {}", tokenizer.path().string(), error.what());
    }
}

}  // namespace reelsmith
