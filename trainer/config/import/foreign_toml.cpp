// Makes a ForeignConfig from TOML.

#define TOML_HEADER_ONLY 0
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "trainer/base/text/strings.h"
#include "trainer/config/import/foreign_config.h"
#include "trainer/config/yaml/document.h"

namespace reelsmith {
namespace {

/// toml++ recurses for each part of a dotted key, without a limit.
constexpr ptrdiff_t mostDotsInLine = 1000;
constexpr int deepestTable = 16;

std::string tomlScalar(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
    std::ostringstream date;
    date << toml::toml_formatter(node);
    return date.str();
}

void addTomlNode(ForeignConfig& config, const toml::node& node, const std::string& key, int depth) {
    const auto line = static_cast<int>(node.source().begin.line);
    if (depth > deepestTable)
        throw ConfigError({{.origin = {config.source, line}, .key = key, .message = "it nests too deeply"}});
    const std::string prefix = depth == 0 ? "" : key + ".";
    if (const auto* table = node.as_table()) {
        for (const auto& entry : *table)
            addTomlNode(config, entry.second, prefix + std::string(entry.first.str()), depth + 1);
    } else if (const auto* array = node.as_array(); array == nullptr) {
        config.fields[key] = {tomlScalar(node), line};
    } else if (std::ranges::all_of(*array, std::mem_fn(&toml::node::is_value))) {
        TextList items;
        for (const toml::node& item : *array) items.push_back(tomlScalar(item));
        config.fields[key] = {items, line};
    } else {
        for (size_t i = 0; i < array->size(); ++i)
            addTomlNode(config, (*array)[i], prefix + std::to_string(i), depth + 1);
    }
}

}  // namespace

ForeignConfig ForeignConfig::fromToml(const std::string& text, const std::string& source) {
    const std::string normalized = normalizeLineEnds(text);
    const TextList lines = split(normalized, '\n');
    for (int i = 0; i < std::ssize(lines); ++i) {
        if (std::ranges::count(lines[i], '.') > mostDotsInLine)
            throw ConfigError({{.origin = {source, i + 1}, .message = "it has too many dots to be read"}});
    }
    ForeignConfig config{.source = source};
    try {
        addTomlNode(config, toml::parse(normalized), "", 0);
    } catch (const toml::parse_error& error) {
        const size_t line = error.source().begin.line;
        const bool hasBackslash =
            line >= 1 && line <= lines.size() && lines[line - 1].find('\\') != std::string::npos;
        throw ConfigError(
            {{.origin = {source, static_cast<int>(line)},
              .message = fmt::format(
                  "not valid TOML: {}{}", error.description(),
                  hasBackslash ? "; backslashes in double quotes are escapes, so write / between folders"
                               : "")}});
    }
    return config;
}

}  // namespace reelsmith
