#include "trainer/config/import/foreign_config.h"

#include <algorithm>
#include <set>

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

bool ForeignConfig::has(const std::string& key) const {
    const auto below = fields.lower_bound(key + ".");
    return fields.contains(key) || (below != fields.end() && below->first.starts_with(key + "."));
}

}  // namespace reelsmith
