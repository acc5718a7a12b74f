// The further files that a command line of musubi-tuner names.

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/flow/spec/import/parts.h"

namespace reelsmith::musubi_tuner {
namespace {

/// The sections of a config file only group its keys.
ForeignConfig withoutSections(ForeignConfig config) {
    decltype(config.fields) fields;
    for (const auto& [key, field] : config.fields) fields[key.substr(key.find('.') + 1)] = field;
    config.fields = std::move(fields);
    return config;
}

void includeConfigFile(ForeignConfig& foreign) {
    std::string path = foreign.text("config_file");
    if (path.empty()) return;
    if (!path.ends_with(".toml")) path += ".toml";
    const auto file = foreign.findConfig(path);
    if (!file) {
        throw ConfigError(
            {{.origin = {foreign.source, foreign.fields["config_file"].line},
              .key = "config_file",
              .message = path + " was not found; put it beside the script, or give its whole path"}});
    }
    foreign.include("", withoutSections(ForeignConfig::fromToml(readConfigText(*file), *file)));
}

/// Each value is a Python literal, of which a tuple or a list of numbers becomes a list.
void splitAssignments(ForeignConfig& foreign, const std::string& key) {
    const auto node = foreign.fields.extract(key);
    if (node.empty()) return;
    ForeignConfig::Field field = node.mapped();
    const auto* one = std::get_if<std::string>(&field.entry);
    const TextList assignments = one != nullptr ? TextList{*one} : std::get<TextList>(field.entry);
    for (const std::string& assignment : assignments) {
        if (assignment == "true") continue;  // the option with no values
        const size_t sign = assignment.find('=');
        if (sign == std::string::npos) {
            throw ConfigError(
                {{.origin = {field.file.empty() ? foreign.source : field.file, field.line},
                  .key = key,
                  .message = fmt::format("expected NAME=VALUE, but found \"{}\"", assignment)}});
        }
        std::string value = assignment.substr(sign + 1);
        std::erase_if(value, [](char letter) {
            return std::string_view("()[] ").find(letter) != std::string_view::npos;
        });
        const TextList items = split(value, ',');
        field.entry = items.size() > 1 ? RawValue(items) : RawValue(value == "None" ? "" : value);
        foreign.fields[key + "." + trimmed(assignment.substr(0, sign))] = field;
    }
}

/// A prompt with options such as "--w 832", under the names that the TOML and JSON forms use.
void addPromptLine(ForeignConfig& prompts, const std::string& prefix, const std::string& line, int number) {
    static const std::map<std::string, std::string> names{{"w", "width"},
                                                          {"h", "height"},
                                                          {"f", "frame_count"},
                                                          {"d", "seed"},
                                                          {"s", "sample_steps"},
                                                          {"g", "guidance_scale"},
                                                          {"fs", "discrete_flow_shift"},
                                                          {"l", "cfg_scale"},
                                                          {"n", "negative_prompt"},
                                                          {"i", "image_path"},
                                                          {"ei", "end_image_path"},
                                                          {"cn", "control_video_path"},
                                                          {"ci", "control_image_path"},
                                                          {"of", "one_frame"}};
    const TextList parts = split(replaceAll(line, " --", "\n"), '\n');
    prompts.fields[prefix + "prompt"] = {trimmed(parts[0]), number};
    for (size_t i = 1; i < parts.size(); ++i) {
        const std::string letters = asciiLower(parts[i].substr(0, parts[i].find(' ')));
        const auto name = names.find(letters);
        prompts.fields[prefix + (name == names.end() ? letters : name->second)] = {
            trimmed(parts[i].substr(letters.size())), number};
    }
}

/// As "0.prompt", "0.width" and so on. What a TOML file gives all its prompts has no number.
ForeignConfig readPrompts(const fs::path& file) {
    const std::string text = readConfigText(file);
    const std::string extension = asciiLower(file.extension());
    ForeignConfig prompts{.source = file};
    if (extension != ".toml" && extension != ".json") {
        int count = 0;
        for (int number = 0; const std::string& line : split(text, '\n')) {
            ++number;
            if (!trimmed(line).empty() && !line.starts_with('#'))
                addPromptLine(prompts, fmt::format("{}.", count++), trimmed(line), number);
        }
        return prompts;
    }
    const ForeignConfig parsed = extension == ".toml" ? ForeignConfig::fromToml(text, file)
                                                      : ForeignConfig::fromJson(text, file, "prompt");
    for (const auto& [key, field] : parsed.fields) {
        const std::string name = replaceAll(key.substr(key.find('.') + 1), "subset.", "");
        const auto* lines = key == "prompt" ? std::get_if<TextList>(&field.entry) : nullptr;
        if (lines == nullptr) prompts.fields[name] = field;
        for (size_t i = 0; lines != nullptr && i < lines->size(); ++i)
            addPromptLine(prompts, fmt::format("{}.", i), (*lines)[i], field.line);
    }
    return prompts;
}

}  // namespace

void includeFiles(ForeignConfig& foreign) {
    if (foreign.has("datasets")) return;
    if (!foreign.program) foreign = withoutSections(foreign);
    includeConfigFile(foreign);
    for (const char* key : {"optimizer_args", "network_args", "lr_scheduler_args"})
        splitAssignments(foreign, key);
    foreign.includeToml("dataset_config", foreign.text("dataset_config"));
    if (const auto file = foreign.findConfig(foreign.text("sample_prompts")))
        foreign.include("sample_prompts.", readPrompts(*file));
}

}  // namespace reelsmith::musubi_tuner
