#include "trainer/config/loader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/limits.h"
#include "trainer/config/yaml/yaml_reading.h"

namespace reelsmith {
namespace {

/// Each unknown key is compared with every setting, which for a file that is no config would take minutes.
constexpr size_t mostProblems = 100;

std::string didYouMean(const std::string& word) {
    return word.empty() ? "" : fmt::format("; did you mean {}?", word);
}

class Parser {
public:
    Parser(const Catalog& catalog, fs::path file, PathResolver resolve)
        : catalog_(catalog), file_(std::move(file)), resolve_(std::move(resolve)) {}

    /// With `explainsPaths`, which reads the disk, a config that has problems is also told of miswritten
    /// paths.
    ParsedConfig parse(const std::string& text, const TextList& overrides, bool explainsPaths) && {
        const auto root = loadRoot(text);
        if (root && chooseRecipe(*root, overrides)) {
            if (!readMap(*root, "")) return std::move(result_);
            for (const auto& assignment : overrides) readOverride(assignment);
            fillDefaults();
            if (result_.problems.empty()) {
                result_.config.emplace(*result_.schema, file_.stem().string(), std::move(fields_));
                result_.problems = exceededLimits(*result_.config);
                if (!result_.problems.empty()) result_.config.reset();
            } else if (explainsPaths) {
                reportMiswrittenPaths();
            }
        }
        return std::move(result_);
    }

private:
    Origin at(const YAML::Mark& mark) const { return {file_.string(), mark.line + 1}; }

    void report(Origin origin, std::string key, std::string message, std::string suggestion = {}) {
        result_.problems.push_back(
            {std::move(origin), std::move(key), std::move(message), std::move(suggestion)});
    }

    std::optional<YAML::Node> loadRoot(const std::string& text) {
        try {
            return loadYamlMap(text, file_.string());
        } catch (const ConfigError& error) {
            result_.problems = error.problems();
            return std::nullopt;
        }
    }

    bool chooseRecipe(const YAML::Node& root, const TextList& overrides) {
        if (const auto version = root["version"]; version && version.as<int>(0) != configFormat) {
            report(at(version.Mark()), "version",
                   version.as<int>(0) > configFormat
                       ? "this config is from a newer Reelsmith; update to open it"
                       : fmt::format("expected {}", configFormat));
            return false;
        }
        const auto node = root["recipe"];
        std::string name = node && node.IsScalar() ? node.Scalar() : "";
        Origin origin = node ? at(node.Mark()) : Origin{file_.string(), 1};
        for (const auto& assignment : overrides) {
            if (!assignment.starts_with("recipe=")) continue;
            name = assignment.substr(assignment.find('=') + 1);
            origin = {"--set"};
        }
        TextList names;
        for (const Schema& schema : catalog_) {
            names.push_back(schema.recipe);
            if (schema.recipe == asciiLower(name)) result_.schema = &schema;
        }
        if (result_.schema != nullptr) return true;
        report(origin, "recipe",
               fmt::format("expected one of {}, but {}{}", fmt::join(names, ", "),
                           name.empty() ? "none is given" : fmt::format("found \"{}\"", name),
                           didYouMean(closestMatch(name, names))));
        return false;
    }

    /// False if it gave up.
    bool readMap(const YAML::Node& map, const std::string& prefix) {
        for (const auto& pair : map) {
            const std::string key = prefix + pair.first.Scalar();
            const Origin origin = at(pair.first.Mark());
            if (result_.problems.size() >= mostProblems) {
                report(origin, "", fmt::format("not read from here on, after {} problems", mostProblems));
                return false;
            }
            if (const auto [first, isNew] = lines_.emplace(key, origin.line); !isNew) {
                report(origin, key, fmt::format("is given twice; the first is on line {}", first->second));
            } else if (!result_.schema->hasSection(key)) {
                assign(key, origin, file_.parent_path(),
                       [&](const Setting&) { return toRawValue(pair.second); });
            } else if (pair.second.IsMap()) {
                if (!readMap(pair.second, key + ".")) return false;
            } else if (!pair.second.IsNull()) {
                report(origin, key, "is a section: expected indented \"name: value\" lines below it");
            }
        }
        return true;
    }

    void readOverride(const std::string& assignment) {
        const size_t equals = assignment.find('=');
        if (equals == std::string::npos) return report({"--set"}, assignment, "expected KEY=VALUE");
        const std::string text = assignment.substr(equals + 1);
        const std::string key = trimmed(assignment.substr(0, equals));
        // What it replaces, such as a preset's blank, no longer matters.
        if (result_.schema->find(key) != nullptr)
            std::erase_if(result_.problems, [&](const Problem& problem) { return problem.key == key; });
        assign(key, {"--set"}, ".", [&](const Setting& setting) -> RawValue {
            if (!setting.isList() || !text.starts_with('[')) return text;
            try {
                return toRawValue(loadYaml("list: " + text)["list"]);  // bare, what follows "]" is ignored
            } catch (const YAML::Exception& error) {
                throw BadInput("not a valid list ({}); write text that starts with [ as [\"[like] this\"]",
                               error.msg);
            }
        });
    }

    template <typename ReadEntry>
    void assign(const std::string& key, const Origin& origin, const fs::path& base, const ReadEntry& read) {
        if (key == "recipe" || key == "version") return;
        const Setting* setting = result_.schema->find(key);
        if (setting == nullptr) {
            if (result_.schema->hasSection(key)) return report(origin, key, "is a section, not a setting");
            const std::string nearest = result_.schema->nearest(key);
            return report(origin, key, "unknown setting" + didYouMean(nearest), nearest);
        }
        try {
            Value value = setting->parse(result_.entries[key] = read(*setting));
            if (setting->hasPaths())
                value = mapPaths(value, [&](const std::string& path) { return resolve_(path, base / "."); });
            fields_[key] = {std::move(value), origin};
        } catch (const BadInput& error) {
            report(origin, key, error.what());
        }
    }

    void fillDefaults() {
        for (const Setting& setting : result_.schema->settings) {
            const auto explains = [&](const Problem& p) {
                return p.key == setting.key || p.suggestion == setting.key;
            };
            if (fields_.contains(setting.key) || std::ranges::any_of(result_.problems, explains)) continue;
            const auto section = lines_.find(setting.section());
            const Origin origin{file_.string(), section == lines_.end() ? 0 : section->second};
            if (setting.defaultValue) {
                fields_[setting.key] = {setting.parse(*setting.defaultValue), origin, /*isExplicit=*/false};
            } else {
                report(origin, setting.key, "is required: give " + setting.expectation());
            }
        }
    }

    void reportMiswrittenPaths() {
        for (const auto& [key, field] : fields_) {
            if (!result_.schema->find(key)->hasPaths()) continue;
            for (const std::string& path : pathsIn(field.value)) {
                if (std::string reason = miswrittenPathReason(path); !reason.empty())
                    report(field.origin, key, std::move(reason));
            }
        }
    }

    const Catalog& catalog_;
    fs::path file_;
    PathResolver resolve_;
    ParsedConfig result_;
    Config::Fields fields_;
    std::map<std::string, int> lines_;
};

}  // namespace

ParsedConfig parseConfig(const Catalog& catalog, const std::string& text, const fs::path& file,
                         const TextList& overrides, const PathResolver& resolve) {
    return Parser(catalog, file, resolve).parse(text, overrides, /*explainsPaths=*/false);
}

std::string readConfigText(const fs::path& file) try {
    return readText(file == "-" ? "/dev/stdin" : file, maxConfigBytes);
} catch (const BadInput& error) {
    throw BadInput("{}", withPathHint(error.what(), file));
}

Config loadConfig(const Catalog& catalog, const fs::path& file, const TextList& overrides) {
    ParsedConfig parsed = Parser(catalog, file == "-" ? "stdin" : file, resolvePath)
                              .parse(readConfigText(file), overrides, /*explainsPaths=*/true);
    if (!parsed.config) throw ConfigError(std::move(parsed.problems));
    return *std::move(parsed.config);
}

}  // namespace reelsmith
