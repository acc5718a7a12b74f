#include "trainer/text/sentencepiece/sentencepiece_tokenizer.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <utility>

#include "trainer/base/io/read_observer.h"
#include "trainer/base/text/unicode.h"
#include "trainer/text/characters.h"
#include "trainer/text/sentencepiece/precompiled_charsmap.h"
#include "trainer/text/sentencepiece/tokenizer_json.h"

namespace reelsmith {
namespace {

fs::path fileAt(const fs::path& path) {
    if (!fs::is_directory(path)) return path;
    if (const auto file = SentencePieceTokenizer::findIn(path)) return *file;
    throw BadInput("{} has no tokenizer.json, spiece.model or tokenizer.model", path.string());
}

std::string readModel(const fs::path& file) {
    std::error_code failure;
    const auto size = fs::file_size(file, failure);
    if (failure) throw BadInput("cannot read {}: {}", file.string(), failure.message());
    if (size > maxTextFileBytes) throw BadInput("{} is too large to be a tokenizer", file.string());
    std::string bytes(size, '\0');
    if (!std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
        throw BadInput("cannot read {}", file.string());
    ReadObserver::notify(file, bytes);
    return bytes;
}

using Processor = sentencepiece::SentencePieceProcessor;

bool isTextPiece(const Processor& processor, int id) {
    return !processor.IsUnknown(id) && !processor.IsByte(id) && !processor.IsControl(id) &&
           !processor.IsUnused(id);
}

/// Viterbi: appends the segmentation with the highest total score. On a tie, the longest last piece wins.
void viterbiEncode(const Processor& processor, std::string_view word, size_t maxPieceBytes,
                   std::vector<int64_t>& ids) {
    struct Split {
        double score = -std::numeric_limits<double>::infinity();
        size_t lastStart = 0;
        int lastId = 0;
    };
    std::vector<Split> best(word.size() + 1);  // best[i] segments the first i bytes
    best[0].score = 0;
    for (size_t end = 1; end <= word.size(); ++end) {
        for (size_t start = end - std::min(end, maxPieceBytes); start < end; ++start) {
            const int id = processor.PieceToId(word.substr(start, end - start));
            const double score = best[start].score + processor.GetScore(id);
            if (score > best[end].score && isTextPiece(processor, id)) best[end] = {score, start, id};
        }
    }
    const auto before = std::ssize(ids);
    for (size_t end = word.size(); end > 0; end = best[end].lastStart) ids.push_back(best[end].lastId);
    std::reverse(ids.begin() + before, ids.end());
}

/// Unigram scores "z zz" and "zz z" equally. Older SentencePiece breaks the tie by rounding error, so each
/// word is segmented again exactly, which matches transformers and newer SentencePiece.
std::vector<int64_t> breakUnigramTies(const Processor& processor, const std::vector<int64_t>& ids,
                                      size_t maxPieceBytes) {
    std::vector<int64_t> result;
    std::string word;
    for (const int64_t id : ids) {
        const bool isText = isTextPiece(processor, static_cast<int>(id));
        const std::string& piece = processor.IdToPiece(static_cast<int>(id));
        if (!isText || piece.starts_with("▁"))
            viterbiEncode(processor, std::exchange(word, {}), maxPieceBytes, result);
        if (isText) {
            word += piece;
        } else {
            result.push_back(id);
        }
    }
    viterbiEncode(processor, word, maxPieceBytes, result);
    return result;
}

}  // namespace

SentencePieceTokenizer::SentencePieceTokenizer(const fs::path& path) : source_(fileAt(path)) {
    load(source_.extension() == ".json" ? convertTokenizerJson(JsonFile(source_))
                                        : SentencePieceModel{readModel(source_)});
}

SentencePieceTokenizer::SentencePieceTokenizer(std::string model, fs::path source)
    : source_(std::move(source)) {
    load({std::move(model)});
}

std::optional<fs::path> SentencePieceTokenizer::findIn(const fs::path& folder) {
    for (const char* name : {"tokenizer.json", "spiece.model", "tokenizer.model"}) {
        if (std::error_code unreadable; fs::exists(folder / name, unreadable)) return folder / name;
    }
    return std::nullopt;
}

void SentencePieceTokenizer::load(const SentencePieceModel& model) {
    processor_ = std::make_shared<Processor>();
    if (!hasValidCharsmap(model.serialized) || !processor_->LoadFromSerializedProto(model.serialized).ok())
        throw BadInput("{} is damaged, or holds no SentencePiece tokenizer", source_.string());
    std::vector<std::vector<int>> alternatives;
    isUnigram_ = processor_->NBestEncode("a", 1, &alternatives).ok();  // only Unigram supports n-best
    for (int id = 0; id < size(); ++id)
        maxPieceBytes_ = std::max(maxPieceBytes_, processor_->IdToPiece(id).size());
    whitespaceSplit_ = model.whitespaceSplit;
    if (!model.byteFallback) return;
    // SentencePiece's byte fallback needs all 256 pieces, and Gemma's file has a tab in place of <0x09>.
    byteIds_.reserve(256);
    for (int byte = 0; byte < 256; ++byte)
        byteIds_.push_back(processor_->PieceToId(fmt::format("<0x{:02X}>", byte)));
}

std::vector<int64_t> SentencePieceTokenizer::operator()(const std::string& text) const {
    std::u32string codes = toCodePoints(text);
    const auto isSpace = [](char32_t code) { return classify(code) == CharacterClass::Space; };
    if (whitespaceSplit_) std::ranges::replace_if(codes, isSpace, U' ');
    const std::string valid = toUtf8(codes);

    std::vector<int> found;
    std::vector<std::string> pieces;
    if (!processor_->Encode(valid, &found).ok() ||
        (!byteIds_.empty() && !processor_->Encode(valid, &pieces).ok()))
        throw BadInput("{} is damaged: it cannot tokenize \"{:.60}\"", source_.string(), valid);

    std::vector<int64_t> ids;
    for (size_t i = 0; i < found.size(); ++i) {
        if (byteIds_.empty() || !processor_->IsUnknown(found[i])) {
            ids.push_back(found[i]);
        } else {
            for (const unsigned char byte : pieces.at(i)) ids.push_back(byteIds_[byte]);
        }
    }
    return isUnigram_ ? breakUnigramTies(*processor_, ids, maxPieceBytes_) : ids;
}

int64_t SentencePieceTokenizer::id(const std::string& piece) const {
    const int found = processor_->PieceToId(piece);
    if (processor_->IdToPiece(found) != piece) throw BadInput("{} has no token {}", source_.string(), piece);
    return found;
}

int64_t SentencePieceTokenizer::size() const {
    return processor_->GetPieceSize();
}

}  // namespace reelsmith
