#include "trainer/config/loader.h"

#include <fmt/ranges.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "trainer/base/strings.h"

namespace reelsmith {
namespace {

Entry toEntry(const YAML::Node& node) {
    const auto toText = [](const YAML::Node& item) {
        if (item.IsMap() || item.IsSequence()) {
            throw BadInput(
                "expected a value, but found nested settings; put text that has a colon in quotes");
        }
        if (item.Tag().starts_with('!') && item.Tag() != "!") {
            throw BadInput("YAML reads {} as a tag; put the text in quotes", item.Tag());
        }
        return item.IsNull() ? std::string() : item.Scalar();
    };
    if (!node.IsSequence()) return toText(node);
    TextList items;
    for (const auto& item : node) items.push_back(toText(item));
    return items;
}

/// What editors, web pages and chat programs leave in text, and the parser's own message does not name.
std::string_view likelyCause(const std::string& text) {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (has("```")) return "; remove the ``` lines";
    if (has("\n\t")) return "; indent with spaces, not tabs";
    return has("\u00A0") ? "; the file has no-break spaces, which must be retyped as plain ones" : "";
}

std::string didYouMean(const std::string& word) {
    return word.empty() ? "" : fmt::format("; did you mean {}?", word);
}

/// Refuses deep nesting, and a stray comma, at which yaml-cpp finds empty documents until memory runs out.
class ShapeGuard : public YAML::EventHandler {
public:
    void OnDocumentStart(const YAML::Mark& mark) override {
        if (std::exchange(previous_, mark.pos) == mark.pos)
            throw YAML::ParserException(mark, "stray punctuation");
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                         YAML::EmitterStyle::value) override {
        descend(mark);
    }
    void OnSequenceEnd() override { --depth_; }
    void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                    YAML::EmitterStyle::value) override {
        descend(mark);
    }
    void OnMapEnd() override { --depth_; }

private:
    static constexpr int deepest = 16;

    void descend(const YAML::Mark& mark) {
        if (++depth_ > deepest)
            throw YAML::ParserException(mark, fmt::format("it is nested more than {} deep", deepest));
    }

    int depth_ = 0;
    int previous_ = -1;
};

std::vector<YAML::Node> loadDocuments(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    ShapeGuard guard;
    while (parser.HandleNextDocument(guard)) {
    }
    return YAML::LoadAll(text);
}

class Parser {
public:
    Parser(const Catalog& catalog, fs::path file, PathResolver resolve)
        : catalog_(catalog), file_(std::move(file)), resolve_(std::move(resolve)) {}

    ParsedConfig parse(const std::string& text, const TextList& overrides) && {
        const auto root = loadRoot(text);
        if (root && chooseRecipe(*root, overrides)) {
            readMap(*root, "");
            for (const auto& assignment : overrides) readOverride(assignment);
            fillDefaults();
            if (result_.problems.empty()) {
                result_.config.emplace(*result_.schema, file_.stem().string(), std::move(fields_));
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
            auto documents = loadDocuments(replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n"));
            std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
            if (documents.size() > 1) {
                report(at(documents[1].Mark()), "", "a second YAML document starts here; a config is one");
            } else if (documents.empty() || !documents[0].IsMap()) {
                report({file_.string(), 1}, "", "expected settings, such as \"recipe: text2video\"");
            } else {
                return documents[0];
            }
        } catch (const YAML::Exception& error) {
            report(at(error.mark), "", fmt::format("not valid YAML: {}{}", error.msg, likelyCause(text)));
        }
        return std::nullopt;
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
                           didYouMean(nearestWord(name, names))));
        return false;
    }

    void readMap(const YAML::Node& map, const std::string& prefix) {
        for (const auto& pair : map) {
            const std::string key = prefix + pair.first.Scalar();
            const Origin origin = at(pair.first.Mark());
            if (const auto [first, isNew] = lines_.emplace(key, origin.line); !isNew) {
                report(origin, key, fmt::format("is given twice; the first is on line {}", first->second));
            } else if (!result_.schema->hasSection(key)) {
                assign(key, origin, file_.parent_path(),
                       [&](const Setting&) { return toEntry(pair.second); });
            } else if (pair.second.IsMap()) {
                readMap(pair.second, key + ".");
            } else if (!pair.second.IsNull()) {
                report(origin, key, "is a section: expected indented \"name: value\" lines below it");
            }
        }
    }

    void readOverride(const std::string& assignment) {
        const size_t equals = assignment.find('=');
        if (equals == std::string::npos) return report({"--set"}, assignment, "expected KEY=VALUE");
        const std::string text = assignment.substr(equals + 1);
        const std::string key = trimmed(assignment.substr(0, equals));
        // What it replaces, such as a preset's blank, no longer matters.
        if (result_.schema->find(key) != nullptr)
            std::erase_if(result_.problems, [&](const Problem& problem) { return problem.key == key; });
        assign(key, {"--set"}, ".", [&](const Setting& setting) -> Entry {
            if (!setting.isList() || !text.starts_with('[')) return text;
            try {
                return toEntry(YAML::Load("list: " + text)["list"]);  // bare, what follows "]" is ignored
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
            if (setting->isPath()) value = resolve_(std::get<std::string>(value), base / ".");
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
            if (setting.fallback) {
                fields_[setting.key] = {setting.parse(*setting.fallback), origin};
            } else {
                report(origin, setting.key, "is required: give " + setting.expectation());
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
    return Parser(catalog, file, resolve).parse(text, overrides);
}

Config loadConfig(const Catalog& catalog, const fs::path& file, const TextList& overrides) {
    const bool piped = file == "-";
    ParsedConfig parsed = parseConfig(catalog, readText(piped ? "/dev/stdin" : file, largestConfig),
                                      piped ? "stdin" : file, overrides);
    if (!parsed.config) throw ConfigError(std::move(parsed.problems));
    return *std::move(parsed.config);
}

}  // namespace reelsmith
