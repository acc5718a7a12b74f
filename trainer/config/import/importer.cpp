#include "trainer/config/import/importer.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/yaml_hints.h"
#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

/// Makes the paths of the configs and lists that `foreign` names absolute, so that an importer can read them.
void locateTextFiles(ForeignConfig& foreign) {
    for (auto& field : foreign.fields) {
        auto* path = std::get_if<std::string>(&field.second.entry);
        if (path == nullptr) continue;
        if (path->ends_with(".yaml") || path->ends_with(".yml")) {
            *path = foreign.findConfig(*path).value_or(*path);
        } else if (path->ends_with(".txt") && *path != ".txt") {
            *path = foreign.findPath(*path);
        }
    }
}

bool hasText(const fs::path& file, const std::string& text) try {
    return fs::is_regular_file(file) && readText(file, maxConfigBytes) == text;
} catch (const BadInput&) {
    return false;
}

/// Beside `config`, or among the user's settings if that folder is read-only.
SourceList placeSourceList(const fs::path& config, const std::string& text) {
    fs::path folder = fs::absolute(config).lexically_normal().parent_path();
    if (::access(folder.c_str(), W_OK) != 0) folder = configFolder() / "imports";
    for (int number = 1;; ++number) {
        const fs::path file = folder / fmt::format("{}-sources{}.csv", config.stem().string(),
                                                   number == 1 ? "" : fmt::format("-{}", number));
        if (!fs::exists(fs::symlink_status(file)) || hasText(file, text)) return {file, text};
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
std::map<std::string, RawValue> entriesToWrite(const ConfigConverter& converter, const Schema& schema) {
    std::map<std::string, RawValue> entries;
    for (const auto& [key, entry] : converter.entries()) {
        const Setting& setting = *schema.find(key);
        if (setting.defaultValue && setting.parse(*setting.defaultValue) == setting.parse(entry)) continue;
        entries[key] = setting.type == SettingType::InputPath || key == "data.root"
                           ? converter.foreign().findPath(std::get<std::string>(entry))
                           : entry;
    }
    return entries;
}

/// `missing` starts with what the importer asked for, which it words better.
std::vector<Problem> unresolvedSettings(const Schema& schema, std::vector<Problem> missing,
                                        const std::map<std::string, RawValue>& entries) {
    for (const Setting& setting : schema.settings) {
        if (std::ranges::count(missing, setting.key, &Problem::key) > 0) continue;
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

bool hasTomlName(const fs::path& file) {
    return asciiLower(file.extension()) == ".toml";
}

ForeignConfig readForeign(const fs::path& file) {
    const std::string text = readConfigText(file);
    const std::string source = file == "-" ? "stdin" : file.string();
    if (asciiLower(file.extension()) == ".json") return ForeignConfig::fromJson(text, source);
    if (!hasTomlName(file) && isScript(file, text)) return ForeignConfig::fromScript(text, source);
    return hasTomlName(file) || looksLikeToml(text) ? ForeignConfig::fromToml(text, source)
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

void SourceList::write() const {
    if (hasText(file, text)) return;
    fs::create_directories(file.parent_path());
    writeNewFile(file, text);
}

std::string ImportedConfig::report() const {
    std::string text = fmt::format("Read as a config of {}, for the recipe {}.\n", program, recipe);
    if (sources) text += fmt::format("Its datasets are listed in {}.\n", sources->file.string());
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
        // These are never configs of ours, and importing one says what is wrong.
        return file.extension() == ".sh" || hasTomlName(file);
    }
}

ImportedConfig importConfig(const Catalog& catalog, const std::vector<Importer>& importers,
                            const fs::path& file, const TextList& arguments, const fs::path& output) {
    ForeignConfig foreign = file.empty() ? ForeignConfig{.source = "the command line"} : readForeign(file);
    if (file.empty() && arguments.empty())
        throw BadInput("give a FILE, or the other program's arguments after --");
    if (!arguments.empty()) {
        if (!file.empty() && !foreign.program)
            throw BadInput("{} is a config, and only a script takes arguments after --", foreign.source);
        foreign.addArguments(arguments);
    }
    foreign.files = {file.empty() ? "-" : file};
    if (!foreign.program) locateTextFiles(foreign);
    const Importer& importer = chooseImporter(importers, foreign);
    if (importer.prepare != nullptr) importer.prepare(foreign);
    const Schema& schema = *std::ranges::find(catalog, importer.recipe, &Schema::recipe);
    ConfigConverter converter(foreign, schema);
    importer.translate(converter);
    std::map<std::string, RawValue> entries = entriesToWrite(converter, schema);

    ImportedConfig imported{.program = importer.program,
                            .recipe = importer.recipe,
                            .yaml = fmt::format("# Imported from a config of {}.\n", importer.program),
                            .notes = converter.notes(),
                            .unresolved = unresolvedSettings(schema, converter.questions(), entries)};
    if (!converter.sourceList().empty()) {
        const fs::path name = file.empty() || file == "-" ? "imported" : file.filename();
        imported.sources = placeSourceList(output.empty() ? name : output, converter.sourceList());
        entries["data.path"] = imported.sources->file.string();
        std::erase_if(imported.unresolved, [](const Problem& problem) { return problem.key == "data.path"; });
    }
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
