#include "trainer/run/checkpoint/model_description.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <optional>

#include "trainer/base/io/read_observer.h"
#include "trainer/base/json.h"

namespace reelsmith {
namespace {

using Part = ModelDescription::Part;
using Fields = std::map<std::string, std::string>;

constexpr auto checksumField = "xxh3";

/// Whether the key only records how the file was saved, and does not affect the model.
bool isProvenance(const std::string& key) {
    constexpr std::array keys{"transformers_version", "torch_dtype", "dtype", "name_or_path"};
    return key.starts_with('_') || std::ranges::count(keys, key) > 0;
}

/// Nothing for a shard index, or for a file that is not part of a model.
std::optional<Fields> fieldsOf(const fs::path& file, std::string_view content) {
    const std::string name = file.filename();
    constexpr std::array vocabularies{"tokenizer.json", "vocab.json", "merges.txt"};
    if (std::ranges::count(vocabularies, name) > 0 || file.extension() == ".model")
        return Fields{{checksumField, fmt::format("{:016x}", XXH3_64bits(content.data(), content.size()))}};
    if (!name.ends_with("config.json") && name != "configuration.json" && name != "special_tokens_map.json")
        return std::nullopt;
    try {
        const nlohmann::json json = parseJson(content);
        Fields fields;
        for (const auto& [key, value] : json.items()) {
            if (!isProvenance(key)) fields[key] = value.dump();
        }
        return fields;
    } catch (const std::exception&) {
        return std::nullopt;  // its own reader reports the error
    }
}

std::string valueIn(const Part& part, const std::string& key) {
    const auto found = part.fields.find(key);
    return found == part.fields.end() ? "absent" : found->second;
}

std::vector<std::string> differingKeys(const Part& a, const Part& b) {
    Fields all = a.fields;
    all.insert(b.fields.begin(), b.fields.end());
    std::vector<std::string> keys;
    for (const auto& field : all) {
        if (valueIn(a, field.first) != valueIn(b, field.first)) keys.push_back(field.first);
    }
    return keys;
}

}  // namespace

ModelDescription ModelDescription::of(const std::function<void()>& open) {
    ModelDescription description;
    const ReadObserver observer([&](const fs::path& file, std::string_view content) {
        std::optional<Fields> fields = fieldsOf(file, content);
        if (!fields || std::ranges::count(description.parts, *fields, &Part::fields) > 0) return;
        // Through JSON, since a manifest holds only UTF-8 and a file's name need not be that.
        const std::string name = dumpJson((file.parent_path().filename() / file.filename()).string());
        description.parts.push_back({parseJson(name).get<std::string>(), *std::move(fields)});
    });
    open();
    return description;
}

std::string ModelDescription::changeSince(const ModelDescription& earlier) const {
    for (const Part& before : earlier.parts) {
        if (std::ranges::count(parts, before.fields, &Part::fields) > 0) continue;
        const Part* nearest = nullptr;
        for (const Part& part : parts) {
            const bool isNew = std::ranges::count(earlier.parts, part.fields, &Part::fields) == 0;
            if (!isNew || fs::path(part.name).filename() != fs::path(before.name).filename()) continue;
            if (nearest == nullptr ||
                differingKeys(part, before).size() < differingKeys(*nearest, before).size())
                nearest = &part;
        }
        if (nearest == nullptr) return fmt::format("there is no longer such a {}", before.name);
        const std::string key = differingKeys(*nearest, before).at(0);
        if (key == checksumField) return fmt::format("{} has changed", nearest->name);
        return fmt::format("in {}, \"{}\" was {} and is now {}", nearest->name, key, valueIn(before, key),
                           valueIn(*nearest, key));
    }
    return {};
}

}  // namespace reelsmith
