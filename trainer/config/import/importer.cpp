#include "trainer/config/import/importer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

/// Other programs start relative paths from the folder that they are run in, which is usually above their
/// config. A path that is found nowhere stays as it is.
std::string findPath(const std::string& path, const fs::path& file) {
    if (path.empty() || hasScheme(path) || path.starts_with('~') || fs::path(path).is_absolute()) return path;
    std::vector<fs::path> bases{fs::current_path()};
    for (fs::path folder = fs::absolute(file).lexically_normal(); folder.has_relative_path();)
        bases.push_back(folder = folder.parent_path());
    for (const fs::path& base : bases) {
        std::string whole = resolvePath(path, base);
        if (missingPathReason(whole).empty()) return whole;
    }
    return path;
}

/// Makes the paths of the configs and lists that `foreign` names absolute, so that an importer can read them.
/// Configs are often copied out of their tree together, so those are also looked for beside `file`.
void locateTextFiles(ForeignConfig& foreign, const fs::path& file) {
    for (auto& field : foreign.fields) {
        auto* path = std::get_if<std::string>(&field.second.entry);
        const bool isConfig = path != nullptr && (path->ends_with(".yaml") || path->ends_with(".yml"));
        if (!isConfig && (path == nullptr || !path->ends_with(".txt"))) continue;
        *path = findPath(*path, file);
        const fs::path beside = fs::absolute(file).parent_path() / fs::path(*path).filename();
        if (isConfig && !missingPathReason(resolvePath(*path, ".")).empty() &&
            missingPathReason(beside).empty())
            *path = beside;
    }
}

/// In the schema's order.
std::string settingsText(const Schema& schema, const std::map<std::string, RawValue>& entries) {
    std::string yaml;
    std::string section;
    for (const Setting& setting : schema.settings) {
        const auto found = entries.find(setting.key);
        if (found == entries.end()) continue;
        if (setting.section() != section) yaml += fmt::format("\n{}:\n", section = setting.section());
        const std::string indent = section.empty() ? "" : "  ";
        yaml += indent + setting.key.substr(setting.key.find('.') + 1) + ":";
        if (const auto* text = std::get_if<std::string>(&found->second)) {
            yaml += " " + scalar(*text);
        } else if (const auto& items = std::get<TextList>(found->second);
                   setting.type == SettingType::Lines && !items.empty()) {
            for (const std::string& item : items) yaml += fmt::format("\n{}  - {}", indent, scalar(item));
        } else {
            yaml += " " + flowList(items);
        }
        yaml += '\n';
    }
    return yaml;
}

/// Leaves out what only repeats our default.
std::map<std::string, RawValue> entriesToWrite(const ConfigConverter& converter, const Schema& schema,
                                               const fs::path& file) {
    std::map<std::string, RawValue> entries;
    for (const auto& [key, entry] : converter.entries()) {
        const Setting& setting = *schema.find(key);
        if (setting.defaultValue && setting.parse(*setting.defaultValue) == setting.parse(entry)) continue;
        entries[key] = setting.type == SettingType::InputPath || key == "data.root"
                           ? findPath(std::get<std::string>(entry), file)
                           : entry;
    }
    return entries;
}

std::vector<Problem> unresolvedSettings(const Schema& schema,
                                        const std::map<std::string, RawValue>& entries) {
    std::vector<Problem> missing;
    for (const Setting& setting : schema.settings) {
        const auto found = entries.find(setting.key);
        if (found == entries.end()) {
            if (!setting.defaultValue)
                missing.push_back({.key = setting.key, .message = "give " + setting.expectation()});
        } else if (setting.isPath()) {
            const auto& path = std::get<std::string>(found->second);
            const std::string whole = resolvePath(path, ".");
            const std::string reason = setting.type == SettingType::InputPath ? missingPathReason(whole)
                                                                              : misnamedFolderReason(whole);
            if (!reason.empty())
                missing.push_back(
                    {.key = setting.key, .message = withPathHint(scalar(path) + " was not found", whole)});
        }
    }
    return missing;
}

/// By its name, its first line, or a Python file that options follow outside a comment.
bool isScript(const fs::path& file, const std::string& text) {
    if (file.extension() == ".sh" || text.starts_with("#!")) return true;
    return std::ranges::any_of(split(text, '\n'), [](const std::string& line) {
        const std::string code = line.substr(0, line.find('#'));
        const size_t end = code.find(".py ");
        if (end == std::string::npos || code.find(": ") < end) return false;
        const std::string rest = trimmed(code.substr(end + 3));
        return rest.starts_with("--") || rest == "\\";
    });
}

ForeignConfig readForeign(const fs::path& file) {
    const std::string text = readConfigText(file);
    const std::string source = file == "-" ? "stdin" : file.string();
    return isScript(file, text) ? ForeignConfig::fromScript(text, source)
                                : ForeignConfig::fromYaml(text, source);
}

const Importer& chooseImporter(const std::vector<Importer>& importers, const ForeignConfig& foreign) {
    if (foreign.has("recipe")) throw BadInput("{} is a Reelsmith config already", foreign.source);
    TextList programs;
    programs.reserve(importers.size());
    for (const Importer& importer : importers) {
        if (importer.recognises(foreign)) return importer;
        programs.push_back(importer.program);
    }
    throw BadInput("{} is not a training config of a program that can be imported: {}", foreign.source,
                   fmt::join(programs, ", "));
}

}  // namespace

std::string_view noteHeading(ImportNote::Kind kind) {
    constexpr std::array headings{"Not supported", "Unknown", "Renamed", "No effect"};
    return headings.at(static_cast<size_t>(kind));
}

std::string ImportedConfig::report() const {
    std::string text = fmt::format("Read as a config of {}, for the recipe {}.\n", program, recipe);
    std::optional<ImportNote::Kind> kind;
    for (const ImportNote& note : notes) {
        if (std::exchange(kind, note.kind) != note.kind)
            text += fmt::format("\n{}:\n", noteHeading(note.kind));
        text += fmt::format("  {}{} {}\n", scalar(note.key),
                            note.kind == ImportNote::Kind::Renamed ? " ->" : ":", note.text);
    }
    if (!unresolved.empty()) text += "\nTo fill in:\n";
    for (const Problem& problem : unresolved) text += fmt::format("  {}\n", problem.text());
    return text;
}

bool isImportable(const std::vector<Importer>& importers, const fs::path& file) {
    try {
        chooseImporter(importers, readForeign(file));
        return true;
    } catch (const BadInput&) {
        return file.extension() == ".sh";  // never a config of ours, and importing it says what is wrong
    }
}

ImportedConfig importConfig(const Catalog& catalog, const std::vector<Importer>& importers,
                            const fs::path& file, const TextList& arguments) {
    ForeignConfig foreign = file.empty() ? ForeignConfig{.source = "the command line"} : readForeign(file);
    if (file.empty() && arguments.empty())
        throw BadInput("give a FILE, or the other program's arguments after --");
    if (!arguments.empty()) {
        if (!file.empty() && !foreign.program)
            throw BadInput("{} is YAML, and only a script takes arguments after --", foreign.source);
        foreign.addArguments(arguments);
    }
    if (!foreign.program) locateTextFiles(foreign, file);
    const Importer& importer = chooseImporter(importers, foreign);
    const Schema& schema = *std::ranges::find(catalog, importer.recipe, &Schema::recipe);
    ConfigConverter converter(foreign, schema);
    importer.translate(converter);
    const std::map<std::string, RawValue> entries =
        entriesToWrite(converter, schema, file.empty() ? "-" : file);

    ImportedConfig imported{.program = importer.program,
                            .recipe = importer.recipe,
                            .yaml = fmt::format("# Imported from a config of {}.\n", importer.program),
                            .notes = converter.notes(),
                            .unresolved = unresolvedSettings(schema, entries)};
    // The YAML keeps a comment on each key that could not be imported.
    for (const ImportNote& note : imported.notes) {
        if (note.kind > ImportNote::Kind::Unknown) break;
        imported.yaml +=
            fmt::format("# {}: {}: {}\n", noteHeading(note.kind), scalar(note.key), printable(note.text));
    }
    imported.yaml +=
        fmt::format("version: {}\nrecipe: {}\n", configFormat, schema.recipe) + settingsText(schema, entries);
    return imported;
}

}  // namespace reelsmith
