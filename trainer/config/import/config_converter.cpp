#include "trainer/config/import/config_converter.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "trainer/base/text/strings.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

using Kind = ImportNote::Kind;

Setting anyNumber() {
    return {.type = SettingType::Real, .min = -1e15, .max = 1e15};
}

TextList itemsOf(const RawValue& entry) {
    const auto* text = std::get_if<std::string>(&entry);
    return text != nullptr ? TextList{*text} : std::get<TextList>(entry);
}

std::string written(const RawValue& entry) {
    const auto* text = std::get_if<std::string>(&entry);
    return text != nullptr ? scalar(*text) : flowList(std::get<TextList>(entry));
}

/// As YAML means them: True is true, and 1.e-4 is 0.0001.
bool areEquivalent(const std::string& one, const std::string& other) {
    for (const Setting& type : {Setting{.type = SettingType::Flag}, anyNumber()}) {
        try {
            return type.parse(one) == type.parse(other);
        } catch (const BadInput&) {
            continue;
        }
    }
    return one == other;
}

}  // namespace

ConfigConverter::Default ConfigConverter::find(const std::string& key, const Default& defaultValue) const {
    knownKeys_.push_back(key);
    const auto found = foreign_.fields.find(key);
    if (found == foreign_.fields.end()) return defaultValue;
    for (const std::string& item : itemsOf(found->second.entry)) {
        if (item.find("${") != std::string::npos)
            reject(key, "${...} is not expanded; write the value in its place");
    }
    return found->second.entry;
}

Value ConfigConverter::parse(const std::string& key, const Setting& setting, const RawValue& entry) const {
    try {
        return setting.parse(entry);
    } catch (const BadInput& error) {
        reject(key, setting.key.empty() ? error.what() : fmt::format("as {}: {}", setting.key, error.what()));
    }
}

void ConfigConverter::reject(const std::string& key, const std::string& message) const {
    const auto found = foreign_.fields.find(key);
    const auto field = found == foreign_.fields.end() ? ForeignConfig::Field{} : found->second;
    throw ConfigError({{.origin = {field.file.empty() ? foreign_.source : field.file, field.line},
                        .key = key,
                        .message = message}});
}

std::string ConfigConverter::text(const std::string& key, const std::string& defaultValue) const {
    return std::get<std::string>(parse(key, {.type = SettingType::Text}, *find(key, defaultValue)));
}

TextList ConfigConverter::list(const std::string& key, const TextList& defaultValue) const {
    return itemsOf(*find(key, defaultValue));
}

bool ConfigConverter::flag(const std::string& key, bool defaultValue) const {
    return std::get<bool>(
        parse(key, {.type = SettingType::Flag}, *find(key, defaultValue ? "true" : "false")));
}

double ConfigConverter::number(const std::string& key, double defaultValue) const {
    const Default given = find(key, {});
    return given ? std::get<double>(parse(key, anyNumber(), *given)) : defaultValue;
}

std::vector<double> ConfigConverter::numbers(const std::string& key, const TextList& defaultValue) const {
    const TextList items = list(key, defaultValue);
    std::vector<double> values;
    values.reserve(items.size());
    for (const std::string& item : items) values.push_back(std::get<double>(parse(key, anyNumber(), item)));
    return values;
}

int64_t ConfigConverter::integer(const std::string& key, int64_t defaultValue, int64_t min) const {
    const Default given = find(key, {});
    if (!given) return defaultValue;
    return std::get<int64_t>(
        parse(key, {.type = SettingType::Integer, .min = static_cast<double>(min)}, *given));
}

bool ConfigConverter::isOn(const std::string& key) const {
    knownKeys_.push_back(key);
    const auto found = foreign_.fields.find(key);
    if (found == foreign_.fields.end()) return has(key);
    return std::ranges::any_of(itemsOf(found->second.entry), [](const std::string& item) {
        return !item.empty() && !areEquivalent(item, "false") && !areEquivalent(item, "0");
    });
}

std::string ConfigConverter::firstGiven(const TextList& keys) const {
    const auto given = std::ranges::find_if(keys, [this](const std::string& key) { return has(key); });
    return given == keys.end() ? keys.front() : *given;
}

TextList ConfigConverter::items(const std::string& key) const {
    std::set<int> indices;  // an empty map leaves a gap
    for (const std::string& below : keysIn(key)) {
        int index = 0;
        if (below != key &&
            std::from_chars(&below[key.size() + 1], &below[below.size()], index).ec == std::errc())
            indices.insert(index);
    }
    TextList all;
    all.reserve(indices.size());
    for (const int index : indices) all.push_back(fmt::format("{}.{}", key, index));
    return all;
}

TextList ConfigConverter::keysIn(const std::string& key) const {
    TextList keys;
    if (foreign_.fields.contains(key)) keys.push_back(key);
    const std::string prefix = key + ".";
    for (auto field = foreign_.fields.lower_bound(prefix);
         field != foreign_.fields.end() && field->first.starts_with(prefix); ++field)
        keys.push_back(field->first);
    return keys;
}

void ConfigConverter::rename(const std::string& from, const std::string& to, const Default& defaultValue) {
    if (const Default entry = find(from, defaultValue)) derive({from}, to, *entry);
}

void ConfigConverter::derive(const TextList& from, const std::string& to, const RawValue& entry,
                             const std::string& remark) {
    const Setting* setting = schema_.find(to);
    if (setting == nullptr) throw std::logic_error(fmt::format("no setting is declared as {}", to));
    parse(from.empty() ? "" : from.front(), *setting, entry);
    entries_[to] = entry;
    carry(from, remark.empty() ? to : fmt::format("{} ({})", to, remark));
}

void ConfigConverter::deriveShared(const std::vector<Request>& requests, const std::string& to,
                                   const std::string& remark) {
    for (const auto& [key, entry] : requests) {
        const RawValue& granted = requests.front().entry;
        if (std::ranges::equal(itemsOf(entry), itemsOf(granted), areEquivalent)) {
            derive({key}, to, granted, remark);
        } else {
            unsupported(key, fmt::format("it asks for {}, but {} is {} for all", written(entry), to,
                                         written(granted)));
        }
    }
}

void ConfigConverter::carry(const TextList& from, const std::string& destination) {
    for (const std::string& key : from) {
        knownKeys_.push_back(key);
        if (foreign_.fields.contains(key)) note(Kind::Renamed, key, destination);
    }
}

void ConfigConverter::noEffect(const TextList& keys, const std::string& reason) {
    for (const std::string& key : keys) {
        knownKeys_.push_back(key);
        for (const std::string& given : keysIn(key)) note(Kind::NoEffect, given, reason);
    }
}

void ConfigConverter::expectOff(const TextList& keys, const std::string& reason) {
    for (const std::string& key : keys) {
        if (!isOn(key)) noEffect({key}, "it is off");
        for (const std::string& given : isOn(key) ? keysIn(key) : TextList{}) unsupported(given, reason);
    }
}

void ConfigConverter::ask(const std::string& key, const std::string& message) {
    questions_.push_back({.key = key, .message = message});
}

void ConfigConverter::unsupported(const std::string& key, const std::string& reason) {
    note(Kind::Unsupported, key, reason);
}

void ConfigConverter::expect(const std::string& key, const RawValue& supported, const Default& defaultValue) {
    const Default asked = find(key, defaultValue);
    if (!asked) return;
    if (std::ranges::equal(itemsOf(*asked), itemsOf(supported), areEquivalent))
        return noEffect({key}, "it is always " + written(supported));
    unsupported(key, fmt::format("{} {}, and here it is always {}", has(key) ? "it is" : "left out, it is",
                                 written(*asked), written(supported)));
}

void ConfigConverter::note(Kind kind, const std::string& key, const std::string& text) {
    const auto field = foreign_.fields.find(key);
    const auto place = field == foreign_.fields.end() ? ForeignConfig::Field{} : field->second;
    const ImportNote fresh{kind, key, place.line, text, place.file};
    const auto [earlier, isNew] = notes_.emplace(key, fresh);
    if (isNew) return;
    if (kind < earlier->second.kind) {
        earlier->second = fresh;
    } else if (kind == earlier->second.kind && kind != Kind::NoEffect &&
               (", " + earlier->second.text + ", ").find(", " + text + ", ") == std::string::npos) {
        earlier->second.text += ", " + text;
    }
}

std::vector<ImportNote> ConfigConverter::notes() const {
    std::vector<ImportNote> all;
    all.reserve(foreign_.fields.size());
    for (const auto& each : notes_) all.push_back(each.second);
    for (const auto& [key, field] : foreign_.fields) {
        if (notes_.contains(key)) continue;
        // Only a typo in the last part counts, or all keys of a long section would resemble each other.
        const std::string section = key.substr(0, key.rfind('.') + 1);
        TextList names;
        for (const std::string& known : knownKeys_) {
            if (known.starts_with(section) && known != key) names.push_back(known.substr(section.size()));
        }
        const std::string meant = closestMatch(key.substr(section.size()), names);
        all.push_back(
            {Kind::Unknown, key, field.line,
             meant.empty() ? "it is left out" : fmt::format("it is left out; did you mean {}?", meant),
             field.file});
    }
    std::ranges::sort(
        all, {}, [](const ImportNote& each) { return std::tie(each.kind, each.file, each.line, each.key); });
    return all;
}

}  // namespace reelsmith
