// The ways to make a ForeignConfig from a command line.

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"
#include "trainer/config/import/foreign_config.h"
#include "trainer/config/import/shell_commands.h"

namespace reelsmith {
namespace {

bool isOption(const ShellWord& word) {
    return word.text.size() > 2 && word.text.starts_with("--");
}

bool isProgram(const ShellWord& word) {
    return word.text.ends_with(".py");
}

bool fillsCache(const ShellCommand& command) {
    return fs::path(std::ranges::find_if(command, isProgram)->text).stem().string().find("_cache_") !=
           std::string::npos;
}

/// What comes before the program, such as torchrun and its options, is not the program's.
void addOptions(ForeignConfig& config, const ShellCommand& words) {
    auto option = words.begin();
    if (const auto program = std::ranges::find_if(words, isProgram); program != words.end()) {
        config.program = fs::path(program->text).filename();
        option = program + 1;
    }
    while (option != words.end()) {
        if (!isOption(*option)) {
            throw ConfigError({{.origin = {config.source, option->line},
                                .message = fmt::format("expected an option such as --lr, but found \"{}\"",
                                                       option->text)}});
        }
        const size_t equals = option->text.find('=');
        const std::string key = option->text.substr(0, equals).substr(2);
        const int line = option->line;
        TextList values;
        if (equals != std::string::npos) values.push_back(option->text.substr(equals + 1));
        for (++option; option != words.end() && !isOption(*option); ++option) values.push_back(option->text);
        const RawValue entry = values.empty()       ? RawValue("true")
                               : values.size() == 1 ? RawValue(values[0])
                                                    : RawValue(values);
        config.fields[key] = {entry, line};
    }
}

}  // namespace

ForeignConfig ForeignConfig::fromScript(const std::string& text, const std::string& source) {
    std::vector<ShellCommand> launches;
    std::vector<ShellCommand> cachings;
    std::vector<int> lines;
    for (ShellCommand& command : readShellCommands(text, source)) {
        if (isOption(command[0])) {
            throw ConfigError(
                {{.origin = {source, command[0].line},
                  .message =
                      command[0].text + " begins a command; does the line before it lack its backslash?"}});
        }
        const auto program = std::ranges::find_if(command, isProgram);
        if (command[0].text == "echo" || std::none_of(program, command.end(), isOption)) continue;
        if (!fillsCache(command)) lines.push_back(program->line);
        (fillsCache(command) ? cachings : launches).push_back(std::move(command));
    }
    if (launches.empty() && !cachings.empty())
        throw BadInput("{} only fills caches; import the command that trains", source);
    if (launches.empty()) throw BadInput("{} has no command that runs a .py file with options", source);
    if (launches.size() > 1) {
        throw BadInput(
            "{} runs several Python programs, on lines {}; import a copy that has only the one that trains",
            source, fmt::join(lines, ", "));
    }
    ForeignConfig config{.source = source};
    addOptions(config, launches[0]);
    for (const ShellCommand& command : cachings) {
        ForeignConfig caching{.source = source};
        addOptions(caching, command);
        for (const auto& [key, field] : caching.fields)
            config.fields[fmt::format("{}.{}", fs::path(*caching.program).stem().string(), key)] = field;
    }
    return config;
}

void ForeignConfig::addArguments(const TextList& arguments) {
    ShellCommand words;
    words.reserve(arguments.size());
    for (const std::string& argument : arguments) words.push_back({argument});
    if (!program) program.emplace();
    addOptions(*this, words);
}

}  // namespace reelsmith
