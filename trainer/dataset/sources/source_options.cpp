#include "trainer/dataset/sources/source_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "trainer/base/errors.h"
#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/config.h"
#include "trainer/dataset/lists/list_columns.h"

namespace reelsmith {
namespace {

// The limits of data.width and data.frames.
constexpr int minSourceSide = 8;
constexpr int maxSourceSide = 8192;
constexpr int maxSourceLength = 4096;
constexpr size_t maxResolutions = 16;
constexpr double maxSourceWeight = 1000;

std::vector<std::string> wordsOfCell(std::string cell) {
    for (const char* space : {"\u00A0", "\t", "\n"}) cell = replaceAll(std::move(cell), space, " ");
    std::vector<std::string> words = split(cell, ' ');
    std::erase(words, "");
    return words;
}

// Commas do not separate these, since "832, 480" may be one size or two.
std::vector<Size> parseResolutions(const std::string& cell) {
    std::string text = fmt::format("{}", fmt::join(wordsOfCell(asciiLower(cell)), " "));
    for (const char* times : {"×", "*", " x", "x "}) text = replaceAll(std::move(text), times, "x");
    std::vector<Size> sizes;
    for (const std::string& word : wordsOfCell(text)) {
        const std::vector<std::string> sides = split(word, 'x');
        const Size size{parseInteger(sides.front()).value_or(0), parseInteger(sides.back()).value_or(0)};
        if (sides.size() > 2 || std::min(size.width, size.height) < minSourceSide ||
            std::max(size.width, size.height) > maxSourceSide) {
            throw BadInput(
                "its resolutions are \"{}\"; write each as 832x480 or 512, with sides from {} to {} and "
                "only spaces between them",
                cell, minSourceSide, maxSourceSide);
        }
        if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
        if (sizes.size() > maxResolutions) throw BadInput("it has more than {} resolutions", maxResolutions);
    }
    return sizes;
}

std::vector<int> parseLengths(const std::string& cell) {
    std::vector<int> lengths;
    for (const std::string& word : wordsOfCell(replaceAll(cell, ", ", " "))) {
        const int length = lengths.emplace_back(parseInteger(word).value_or(0));
        if (length < 1 || length > maxSourceLength) {
            throw BadInput("its lengths are \"{}\", not frame counts from 1 to {} with spaces between them",
                           cell, maxSourceLength);
        }
    }
    std::ranges::sort(lengths);
    lengths.erase(std::ranges::unique(lengths).begin(), lengths.end());
    return lengths;
}

/// Takes a decimal comma, but not in "1,000", which differs between countries.
double parseWeight(const std::string& cell) {
    const std::string text = cell.ends_with(",000") ? cell : replaceAll(cell, ",", ".");
    double weight = 0;
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, weight);
    if (error == std::errc() && end == last && weight >= 0 && weight <= maxSourceWeight) return weight;
    throw BadInput("its weight is \"{}\", not a number from 0 to {}", cell, maxSourceWeight);
}

bool parseRegularisation(const std::string& cell) {
    const std::string word = asciiLower(cell);
    if (word == "true" || word == "yes" || parseInteger(word) == 1) return true;
    if (word == "false" || word == "no" || parseInteger(word) == 0) return false;
    throw BadInput("its regularisation is \"{}\", not true or false", cell);
}

std::string findMasksFolder(const std::string& cell, const std::string& root) {
    std::string folder = resolvePath(replaceAll(cell, "\\", "/"), root);
    if (std::error_code unreadable; fs::is_directory(folder, unreadable)) return folder;
    throw BadInput("{}", withPathHint(fmt::format("its masks, {}, are not a folder", folder), folder));
}

}  // namespace

std::vector<std::string> SourceCells::given() const {
    std::vector<std::string> names;
    if (!resolutions.empty()) names.emplace_back("resolutions");
    if (!lengths.empty()) names.emplace_back("lengths");
    if (!masks.empty()) names.emplace_back("masks");
    if (!weight.empty()) names.emplace_back("weight");
    if (!regularisation.empty()) names.emplace_back("regularisation");
    return names;
}

SourceOptions SourceOptions::nested(const SourceCells& cells, const std::string& root) const {
    SourceOptions own = *this;
    if (!cells.resolutions.empty()) own.resolutions = parseResolutions(cells.resolutions);
    if (!cells.lengths.empty()) own.lengths = parseLengths(cells.lengths);
    if (!cells.weight.empty()) own.weight *= parseWeight(cells.weight);
    if (!cells.regularisation.empty() && parseRegularisation(cells.regularisation) && !isRegularisation) {
        own.isRegularisation = true;
        own.masks.clear();  // they are the subject's, even where the names are the same
    }
    if (!cells.masks.empty()) own.masks = findMasksFolder(cells.masks, root);
    return own;
}

std::vector<std::string> SourceOptions::describe() const {
    std::vector<std::string> sizes;
    sizes.reserve(resolutions.size());
    for (const Size size : resolutions) sizes.push_back(fmt::format("{}×{}", size.width, size.height));
    std::vector<std::string> parts;
    if (!sizes.empty()) parts.push_back(fmt::format("at {}", fmt::join(sizes, " and ")));
    if (lengths == std::vector{1}) {
        parts.emplace_back("as single frames");
    } else if (!lengths.empty()) {
        parts.push_back(fmt::format("{} frames long", fmt::join(lengths, " or ")));
    }
    if (weight != 1) parts.push_back(fmt::format("weight {:g}", weight));
    if (isRegularisation) parts.emplace_back("regularisation");
    return parts;
}

}  // namespace reelsmith
