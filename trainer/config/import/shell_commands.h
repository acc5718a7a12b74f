#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace reelsmith {

struct ShellWord {
    std::string text;
    int line = 0;
};
using ShellCommand = std::vector<ShellWord>;

/// The commands of a shell script as their programs would get them, found by reading alone. Quotes, continued
/// lines, arrays and the script's own variables are resolved, and a leading $HOME becomes "~". What only
/// running it could tell, such as $1, $(date) or a variable set in a branch, stays in the word as "${...}".
/// Throws ConfigError, naming `source`, for a quote or a bracket that is never closed.
std::vector<ShellCommand> readShellCommands(std::string_view script, const std::string& source);

}  // namespace reelsmith
