#include "trainer/text/clip/bpe_model.h"

#include <algorithm>
#include <array>
#include <limits>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {

BpeModel::BpeModel(const fs::path& folder) : source_(folder) {
    const bool classic = fs::exists(folder / "vocab.json") || !fs::exists(folder / "tokenizer.json");
    const JsonFile file(folder / (classic ? "vocab.json" : "tokenizer.json"));
    try {
        (classic ? file.root() : file.root().at("model").at("vocab")).get_to(ids_);
        if (classic) {
            for (const auto& line : split(readText(folder / "merges.txt"), '\n')) {
                if (!line.starts_with("#version")) addMerge(trimmed(line));
            }
        } else {
            for (const auto& merge : file.root().at("model").at("merges")) {
                addMerge(merge.is_string()
                             ? merge.get<std::string>()
                             : merge.at(0).get<std::string>() + ' ' + merge.at(1).get<std::string>());
            }
        }
    } catch (const nlohmann::json::exception&) {
        throw BadInput("{} does not hold a byte-pair vocabulary", file.path().string());
    }
}

BpeModel::BpeModel(fs::path source, const std::vector<std::string>& tokens,
                   const std::vector<std::string>& merges)
    : source_(std::move(source)) {
    for (int64_t i = 0; i < std::ssize(tokens); ++i) ids_[tokens[i]] = i;
    for (const std::string& merge : merges) addMerge(merge);
}

void BpeModel::write(const fs::path& folder) const {
    std::vector<std::string_view> merges(ranks_.size());
    for (const auto& [pair, rank] : ranks_) merges[rank] = pair;
    std::string lines = "#version: 0.2\n";
    for (const std::string_view merge : merges) lines.append(merge).push_back('\n');
    writeAtomically(folder / "merges.txt", lines);
    writeAtomically(folder / "vocab.json", nlohmann::json(ids_).dump() + "\n");
}

void BpeModel::addMerge(std::string pair) {
    if (pair.empty()) return;
    id(replaceAll(pair, " ", ""));  // fails now, not in the middle of training
    const size_t rank = ranks_.size();
    ranks_.emplace(std::move(pair), rank);
}

int64_t BpeModel::id(const std::string& token) const {
    const auto found = ids_.find(token);
    if (found == ids_.end())
        throw BadInput("the vocabulary in {} lacks the token \"{}\"", source_.string(), token);
    return found->second;
}

int64_t BpeModel::maxTokenId() const {
    int64_t largest = 0;
    for (const auto& entry : ids_) largest = std::max(largest, entry.second);
    return largest;
}

void BpeModel::encode(std::string_view word, std::string_view endOfWordSuffix,
                      std::vector<int64_t>& ids) const {
    std::vector<std::string> symbols;
    for (const char byte : word) symbols.push_back(byteToUnicode(byte));
    symbols.back() += endOfWordSuffix;

    // ranks[i] is the rank of merging symbols i and i + 1. The lowest merges first, leftmost on a tie.
    constexpr size_t never = std::numeric_limits<size_t>::max();
    const auto rankAt = [&](size_t i) {
        const auto found =
            i + 1 < symbols.size() ? ranks_.find(symbols[i] + ' ' + symbols[i + 1]) : ranks_.end();
        return found == ranks_.end() ? never : found->second;
    };
    std::vector<size_t> ranks(symbols.size());
    for (size_t i = 0; i < ranks.size(); ++i) ranks[i] = rankAt(i);
    for (auto best = std::ranges::min_element(ranks); *best != never;
         best = std::ranges::min_element(ranks)) {
        const auto at = best - ranks.begin();
        symbols[at] += symbols[at + 1];
        symbols.erase(symbols.begin() + at + 1);
        ranks.erase(best + 1);
        ranks[at] = rankAt(at);
        if (at > 0) ranks[at - 1] = rankAt(at - 1);
    }
    for (const auto& symbol : symbols) ids.push_back(id(symbol));
}

// GPT-2's bytes_to_unicode: printable Latin-1 bytes map to themselves, and the others to code points from
// 256.
const std::string& BpeModel::byteToUnicode(unsigned char byte) {
    static const auto symbols = [] {
        std::array<std::string, 256> table;
        char32_t spare = 256;
        for (char32_t value = 0; value < table.size(); ++value) {
            const bool printable = (value > 0x20 && value < 0x7F) || (value > 0xA0 && value != 0xAD);
            table.at(value) = toUtf8(std::u32string(1, printable ? value : spare++));
        }
        return table;
    }();
    return symbols.at(byte);
}

}  // namespace reelsmith
