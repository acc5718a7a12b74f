#include "trainer/config/import/foreign_config.h"

#include <algorithm>
#include <set>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/yaml_reading.h"

namespace reelsmith {
namespace {

class Flattener {
public:
    explicit Flattener(ForeignConfig& config) : config_(config) {}

    void addMap(const YAML::Node& map, const std::string& prefix, int depth) {
        std::set<std::string> names;
        for (const auto& pair : map) {
            const std::string& name = pair.first.Scalar();
            const int line = pair.first.Mark().line + 1;
            if (!names.insert(name).second) reject(prefix + name, line, "is given twice");
            if (name != "<<") add(pair.second, prefix + name, line, depth + 1);
        }
        // Merged maps ("<<") come last, as the map's own keys win.
        const YAML::Node merged = map["<<"];
        if (!merged) return;
        count(prefix + "<<", merged.Mark().line + 1, depth);
        if (!merged.IsSequence()) return addMerged(merged, prefix, depth);
        for (const auto& each : merged) addMerged(each, prefix, depth);
    }

private:
    /// Aliases can make a short file endless.
    static constexpr int deepest = 16;
    static constexpr size_t mostValues = 100'000;

    [[noreturn]] void reject(const std::string& key, int line, const std::string& message) const {
        throw ConfigError({{.origin = {config_.source, line}, .key = key, .message = message}});
    }

    void count(const std::string& key, int line, int depth, size_t values = 1) {
        values_ += values;
        if (depth > deepest || values_ > mostValues)
            reject(key, line, "its aliases repeat too much to be read");
    }

    void addMerged(const YAML::Node& map, const std::string& prefix, int depth) {
        if (!map.IsMap()) reject(prefix + "<<", map.Mark().line + 1, "expected a map to merge");
        addMap(map, prefix, depth + 1);
    }

    void add(const YAML::Node& node, const std::string& key, int line, int depth) {
        count(key, line, depth, 1 + node.size());
        if (node.IsNull()) return;
        if (node.IsMap()) return addMap(node, key + ".", depth);
        const auto isNested = [](const YAML::Node& item) { return item.IsMap() || item.IsSequence(); };
        if (node.IsSequence() &&
            std::ranges::any_of(std::vector<YAML::Node>(node.begin(), node.end()), isNested)) {
            for (size_t i = 0; i < node.size(); ++i)
                add(node[i], fmt::format("{}.{}", key, i), node[i].Mark().line + 1, depth + 1);
            return;
        }
        try {
            config_.fields.emplace(key, ForeignConfig::Field{toRawValue(node), line});
        } catch (const BadInput& error) {
            reject(key, line, error.what());
        }
    }

    ForeignConfig& config_;
    size_t values_ = 0;
};

}  // namespace

ForeignConfig ForeignConfig::fromYaml(const std::string& text, const std::string& source) {
    ForeignConfig config{.source = source};
    Flattener(config).addMap(loadYamlMap(text, source), "", 0);
    return config;
}

// JSON is YAML, but for the pairs of escapes in which Python writes an emoji.
ForeignConfig ForeignConfig::fromJson(const std::string& text, const std::string& source,
                                      const std::string& arrayKey) try {
    const nlohmann::json root = parseJson(text);
    ForeignConfig config =
        fromYaml((root.is_array() ? nlohmann::json::object({{arrayKey, root}}) : root).dump(), source);
    for (auto& field : config.fields) field.second.line = 0;
    return config;
} catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error..."
    throw BadInput("{} is not valid JSON: {}", source, message.substr(message.find(']') + 2));
}

bool ForeignConfig::has(const std::string& key) const {
    const auto below = fields.lower_bound(key + ".");
    return fields.contains(key) || (below != fields.end() && below->first.starts_with(key + "."));
}

std::string ForeignConfig::text(const std::string& key) const {
    const auto field = fields.find(key);
    const auto* value = field == fields.end() ? nullptr : std::get_if<std::string>(&field->second.entry);
    return value == nullptr ? "" : *value;
}

std::string ForeignConfig::findPath(const std::string& path) const {
    if (path.empty() || hasScheme(path) || path.starts_with('~') || fs::path(path).is_absolute()) return path;
    std::vector<fs::path> bases{fs::current_path()};
    for (const fs::path& file : files) {
        for (fs::path folder = fs::absolute(file).lexically_normal(); folder.has_relative_path();)
            bases.push_back(folder = folder.parent_path());
    }
    for (const fs::path& base : bases) {
        std::string whole = resolvePath(path, base);
        if (missingPathReason(whole).empty()) return whole;
    }
    return path;
}

std::optional<fs::path> ForeignConfig::findConfig(const std::string& path) const {
    if (path.empty() || hasScheme(path)) return {};
    if (fs::path whole = resolvePath(findPath(path), "."); missingPathReason(whole).empty()) return whole;
    const fs::path name = fs::path(replaceAll(path, "\\", "/")).filename();
    for (const fs::path& file : files) {
        fs::path beside = fs::absolute(file).parent_path() / name;
        if (missingPathReason(beside).empty()) return beside;
    }
    return {};
}

void ForeignConfig::include(const std::string& prefix, const ForeignConfig& other) {
    for (const auto& [key, field] : other.fields)
        fields.emplace(prefix + key, Field{field.entry, field.line, other.source});
    files.emplace_back(other.source);
}

void ForeignConfig::includeToml(const std::string& key, const std::string& path) {
    if (const auto file = findConfig(path)) include(key + ".", fromToml(readConfigText(*file), *file));
}

}  // namespace reelsmith
