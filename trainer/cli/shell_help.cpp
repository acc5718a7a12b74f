#include "trainer/cli/shell_help.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

struct NamedCommand {
    std::string name;  // such as "reelsmith queue add"
    const CLI::App* command;
};

std::vector<const CLI::App*> commandsBelow(const CLI::App& command) {
    return command.get_subcommands([](const CLI::App*) { return true; });
}

std::vector<NamedCommand> commandTree(const CLI::App& command, const std::string& name) {
    std::vector<NamedCommand> tree{{name, &command}};
    for (const CLI::App* below : commandsBelow(command))
        std::ranges::move(commandTree(*below, name + " " + below->get_name()), std::back_inserter(tree));
    return tree;
}

/// CLI11 shows them in the type's name, as "TEXT:{a,b}".
TextList choicesOf(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    const size_t brace = type.find('{');
    if (brace == std::string::npos) return {};
    return split(type.substr(brace + 1, type.find('}') - brace - 1), ',');
}

bool takesValue(const CLI::Option& option) {
    return option.get_items_expected_max() > 0;
}

std::string asRoff(std::string_view text) {
    std::string escaped = "\\&";  // lets a line start with a dot
    for (const char letter : text) {
        if (letter == '-' || letter == '\\') escaped += '\\';
        escaped += letter == '\\' ? 'e' : letter;
    }
    return escaped;
}

std::string manEntry(const CLI::Option& option) {
    const TextList choices = choicesOf(option);
    std::string value = fmt::format("{}", fmt::join(choices, "|"));
    if (choices.empty() && takesValue(option) && !option.get_positional()) value = option.get_type_name();
    return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", asRoff(option.get_name()), asRoff(value),
                       asRoff(option.get_description()));
}

std::string manSection(const NamedCommand& named) {
    std::string heading = named.name;
    std::string entries;
    for (const CLI::Option* option : named.command->get_options()) {
        if (option == named.command->get_help_ptr()) continue;
        if (option->get_positional()) heading += " " + option->get_name();
        entries += manEntry(*option);
    }
    return fmt::format(".SS \"{}\"\n{}\n{}", heading, asRoff(named.command->get_description()), entries);
}

/// The lines of a `case` on "COMMAND:PREVIOUS WORD".
std::string completionCases(const NamedCommand& named) {
    std::string cases;
    TextList words;
    TextList options;
    for (const CLI::App* below : commandsBelow(*named.command)) words.push_back(below->get_name());
    for (const CLI::Option* option : named.command->get_options()) {
        const TextList choices = choicesOf(*option);
        if (option->get_positional()) {
            words.insert(words.end(), choices.begin(), choices.end());
            continue;
        }
        options.push_back(option->get_name());
        if (takesValue(*option))
            cases += fmt::format("    '{}:{}') words='{}' ;;\n", named.name, option->get_name(),
                                 fmt::join(choices, " "));
    }
    return cases + fmt::format("    '{}:'*) words='{}' options='{}' ;;\n", named.name, fmt::join(words, " "),
                               fmt::join(options, " "));
}

}  // namespace

std::string manPage(const CLI::App& program) {
    std::string page = R"(.TH REELSMITH 1 "" Reelsmith
.SH NAME
reelsmith \- train video models
.SH SYNOPSIS
.B reelsmith
.I COMMAND
.RI [ OPTION ]...
.SH COMMANDS
)";
    for (const NamedCommand& named : commandTree(program, program.get_name())) page += manSection(named);
    return page + R"(.SH EXIT STATUS
0 when done, 1 after a failure while running, 2 for bad input, and 75 when a run is saved but unfinished.
.SH FILES
Presets and demos are in
.IR PREFIX/share/reelsmith/configs ,
and the manual is in
.IR PREFIX/share/reelsmith/docs .
.SH SEE ALSO
.BR reelsmith\-studio (1)
)";
}

std::string bashCompletion(const CLI::App& program) {
    TextList names;
    std::string cases;
    for (const NamedCommand& named : commandTree(program, program.get_name())) {
        names.push_back("'" + named.name + "'");
        cases += completionCases(named);
    }
    return fmt::format(R"sh(# shellcheck shell=bash
_reelsmith() {{
  local command=reelsmith word words options='' current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in
      {}) command+=" $word" ;;
    esac
  done
  case "$command:${{COMP_WORDS[COMP_CWORD-1]}}" in
{}  esac
  [[ $command == 'reelsmith control' && $COMP_CWORD -eq 2 ]] && words='' # a folder comes first
  [[ $current == -* ]] && words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _reelsmith reelsmith
)sh",
                       fmt::join(names, " | "), cases);
}

}  // namespace reelsmith
