#include "trainer/recipes/flow/spec/import/wan_sources.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith::wan_keys {
namespace {

using Sources = std::vector<ImportedSource>;

/// The list's reader trims a cell, so a space keeps spreadsheets from running one, and changes nothing.
std::string sourceCell(const std::string& text) {
    const bool isFormula = text.find_first_of("=+-@") == 0;
    if (!isFormula && text.find_first_of(",;|\t\"\r\n") == std::string::npos) return text;
    return fmt::format("\"{}{}\"", isFormula ? " " : "", replaceAll(text, "\"", "\"\""));
}

std::string resolutionsCell(const ImportedSource& source) {
    TextList words;
    for (const auto& [width, height] : source.resolutions.value)
        words.push_back(width == height ? std::to_string(width) : fmt::format("{}x{}", width, height));
    return fmt::format("{}", fmt::join(words, " "));
}

/// The columns of a list of sources, of which those with nothing in them are left out.
class SourceTable {
public:
    SourceTable(ConfigConverter& t, const Sources& sources)
        : t_(t), sources_(sources), rows_(sources.size() + 1) {}

    using Cell = std::function<std::string(const ImportedSource&)>;

    void add(const std::string& name, const Cell& cell) {
        if (std::ranges::all_of(sources_, &std::string::empty, cell)) return;
        rows_[0].push_back(name);
        for (size_t i = 0; i < sources_.size(); ++i) rows_[i + 1].push_back(sourceCell(cell(sources_[i])));
    }

    template <typename T>
    void add(const std::string& name, FromKeys<T> ImportedSource::* member, const Cell& cell) {
        add(name, cell);
        for (const ImportedSource& source : sources_) {
            if (!cell(source).empty()) t_.carry((source.*member).keys, name + " in the list of sources");
        }
    }

    size_t columns() const { return rows_[0].size(); }

    std::string text() const {
        std::string csv;
        for (const TextList& row : rows_) csv += fmt::format("{}\n", fmt::join(row, ","));
        return csv;
    }

private:
    ConfigConverter& t_;
    const Sources& sources_;
    std::vector<TextList> rows_;
};

template <typename T>
bool isShared(const Sources& sources, FromKeys<T> ImportedSource::* member) {
    return std::ranges::all_of(sources, [&](const ImportedSource& source) {
        return (source.*member).value == (sources.front().*member).value;
    });
}

template <typename T>
TextList keysOfAll(const Sources& sources, FromKeys<T> ImportedSource::* member) {
    TextList all;
    for (const ImportedSource& source : sources)
        std::ranges::copy((source.*member).keys, std::back_inserter(all));
    return all;
}

/// The settings take the size and length of the longest clips. What the sources do not share goes in `table`.
void translateBuckets(ConfigConverter& t, const Sources& sources, SourceTable& table) {
    const ImportedSource& longest = *std::ranges::max_element(
        sources, {}, [](const ImportedSource& source) { return source.lengths.value.back(); });
    const bool hasOneSize =
        isShared(sources, &ImportedSource::resolutions) && longest.resolutions.value.size() == 1;
    const TextList sizeKeys =
        hasOneSize ? keysOfAll(sources, &ImportedSource::resolutions) : longest.resolutions.keys;
    t.derive(sizeKeys, "data.width", std::to_string(longest.resolutions.value.front().width));
    t.derive(sizeKeys, "data.height", std::to_string(longest.resolutions.value.front().height));
    if (!hasOneSize) table.add("resolutions", &ImportedSource::resolutions, resolutionsCell);

    const std::vector<int64_t>& lengths = longest.lengths.value;
    t.derive(longest.lengths.keys, "data.frames", std::to_string(lengths.back()));
    if (!isShared(sources, &ImportedSource::lengths)) {
        return table.add("lengths", &ImportedSource::lengths, [](const ImportedSource& source) {
            return fmt::format("{}", fmt::join(source.lengths.value, " "));
        });
    }
    const TextList lengthKeys = keysOfAll(sources, &ImportedSource::lengths);
    t.carry(lengthKeys, "data.frames");
    TextList shorter(lengths.size() - 1);
    std::transform(lengths.begin(), lengths.end() - 1, shorter.begin(),
                   [](int64_t length) { return std::to_string(length); });
    if (!shorter.empty()) t.derive(lengthKeys, "data.lengths", shorter);
}

void askForMissing(ConfigConverter& t, const FromKeys<std::string>& path) {
    if (path.value.empty() || exists(path.value) ||
        std::ranges::count(t.questions(), path.keys.front(), &Problem::key) > 0)
        return;
    t.ask(path.keys.front(),
          withPathHint(scalar(path.value) + ", in the list of sources, was not found", path.value));
}

}  // namespace

void translateSources(ConfigConverter& t, Sources sources) {
    if (sources.empty()) return;
    for (ImportedSource& source : sources) {
        if (source.path.value.empty()) t.reject(source.path.keys.front(), "a dataset needs its path");
        std::vector<int64_t>& lengths = source.lengths.value;
        std::ranges::sort(lengths);
        lengths.erase(std::ranges::unique(lengths).begin(), lengths.end());
        for (const TextList& unused : {source.repeats.keys, source.weight.keys})
            t.noEffect(unused, "it is 1");
        for (const TextList& unused : {source.caption.keys, source.masks.keys})
            t.noEffect(unused, "it is empty");
        t.noEffect(source.isRegularisation.keys, "it is off");
    }
    const ImportedSource& first = sources.front();
    t.derive({}, "data.caption_lines", "together");
    t.derive({}, "data.pictures", first.pictures);

    SourceTable table(t, sources);
    table.add("path", [](const ImportedSource& source) { return source.path.value; });
    table.add("repeats", &ImportedSource::repeats, [](const ImportedSource& source) {
        return source.repeats.value == 1 ? "" : std::to_string(source.repeats.value);
    });
    translateBuckets(t, sources, table);
    table.add("weight", &ImportedSource::weight, [](const ImportedSource& source) {
        return source.weight.value == 1 ? "" : formatNumber(source.weight.value);
    });
    table.add("regularisation", &ImportedSource::isRegularisation,
              [](const ImportedSource& source) { return source.isRegularisation.value ? "true" : ""; });
    table.add("caption", &ImportedSource::caption,
              [](const ImportedSource& source) { return trimmed(source.caption.value); });
    if (sources.size() == 1 && table.columns() == 1) {
        t.derive(first.path.keys, "data.path", first.path.value);
        t.derive({}, "data.root", first.root);
        if (!first.masks.value.empty()) t.derive(first.masks.keys, "data.masks", first.masks.value);
        return;
    }
    table.add("masks", &ImportedSource::masks,
              [](const ImportedSource& source) { return source.masks.value; });
    table.add("root", [](const ImportedSource& source) { return source.root; });
    table.add("pictures", [&](const ImportedSource& source) {
        return source.pictures == first.pictures ? "" : source.pictures;
    });
    for (const ImportedSource& source : sources) {
        t.carry(source.path.keys, "path in the list of sources");
        askForMissing(t, source.path);
        askForMissing(t, source.masks);
    }
    t.setSourceList(table.text());
}

std::vector<int64_t> frameCounts(const ConfigConverter& t, const std::string& key) {
    std::set<int64_t> counts;
    for (const double count : t.numbers(key, {"1"}))
        counts.insert(count < 1 ? 0 : wholeLatentFrames(std::lround(count)));
    if (counts.empty() || counts.contains(0)) t.reject(key, "expected frame counts of at least 1");
    return {counts.begin(), counts.end()};
}

std::vector<int64_t> lengthsUpTo(int64_t most) {
    constexpr int64_t mostFrames = 4096;  // data.frames refuses more
    std::vector<int64_t> lengths{wholeLatentFrames(most)};
    for (int64_t length = 5; length < std::min(most, mostFrames); length += 4) lengths.push_back(length);
    return lengths;
}

void translateCaptionExtension(ConfigConverter& t, const std::string& key) {
    const std::string extension = asciiLower(t.text(key, "txt"));
    const std::string name = extension.starts_with('.') ? extension.substr(1) : extension;
    if (name == "txt" || name == "caption" || name == "json") {
        t.noEffect({key}, "such caption files are always read");
    } else {
        t.unsupported(
            key,
            fmt::format("captions are read from .txt, .caption and .json files; rename the .{} files", name));
    }
}

void askForDatasetFile(ConfigConverter& t, const std::string& key, const std::string& list) {
    const std::string path = t.text(key);
    t.carry({key}, "data.path");
    if (path.empty() || t.has(key + "." + list)) return;
    if (t.foreign().findConfig(path)) t.reject(key, fmt::format("{} has no [[{}]]", path, list));
    t.ask("data.path",
          fmt::format("the dataset file {} was not found; put it beside this one and import again, or "
                      "give the clips, their size and their length",
                      scalar(path)));
}

void askForTraining(ConfigConverter& t) {
    t.derive({}, "model.lora_rank", "32");
    t.ask("model.lora_rank",
          "a dataset's file says nothing of training, so it is 32 and the rest are our defaults");
}

}  // namespace reelsmith::wan_keys
