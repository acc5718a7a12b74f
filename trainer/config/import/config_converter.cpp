#include "trainer/config/import/config_converter.h"

#include <algorithm>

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
    const int line = found == foreign_.fields.end() ? 0 : found->second.line;
    throw ConfigError({{.origin = {foreign_.source, line}, .key = key, .message = message}});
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

void ConfigConverter::rename(const std::string& from, const std::string& to, const Default& defaultValue) {
    if (const Default entry = find(from, defaultValue)) derive({from}, to, *entry);
}

void ConfigConverter::derive(const TextList& from, const std::string& to, const RawValue& entry,
                             const std::string& remark) {
    const Setting* setting = schema_.find(to);
    if (setting == nullptr) throw std::logic_error(fmt::format("no setting is declared as {}", to));
    parse(from.empty() ? "" : from.front(), *setting, entry);
    entries_[to] = entry;
    for (const std::string& key : from) {
        knownKeys_.push_back(key);
        if (foreign_.fields.contains(key))
            note(Kind::Renamed, key, remark.empty() ? to : fmt::format("{} ({})", to, remark));
    }
}

void ConfigConverter::noEffect(const TextList& keys, const std::string& reason) {
    for (const std::string& key : keys) {
        knownKeys_.push_back(key);
        for (const auto& field : foreign_.fields) {
            if (field.first == key || field.first.starts_with(key + "."))
                note(Kind::NoEffect, field.first, reason);
        }
    }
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
    const ImportNote fresh{kind, key, field == foreign_.fields.end() ? 0 : field->second.line, text};
    const auto [earlier, isNew] = notes_.emplace(key, fresh);
    if (isNew) return;
    if (kind < earlier->second.kind) {
        earlier->second = fresh;
    } else if (kind == earlier->second.kind && kind != Kind::NoEffect) {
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
             meant.empty() ? "it is left out" : fmt::format("it is left out; did you mean {}?", meant)});
    }
    std::ranges::sort(all, {},
                      [](const ImportNote& each) { return std::tie(each.kind, each.line, each.key); });
    return all;
}

}  // namespace reelsmith
