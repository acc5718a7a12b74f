#include "trainer/config/yaml/yaml_hints.h"

#include <regex>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// Enough to judge a line by. std::regex takes stack for each character.
constexpr size_t judgedLength = 300;

/// The cause in a line whose value is a path that YAML cannot read, or empty.
std::string causeInPath(const std::string& line, const std::string& message) {
    const auto says = [&](std::string_view part) { return message.find(part) != std::string::npos; };
    std::smatch match;
    // The last is a backslash that takes the closing quote with it.
    if (says("escape character") || says("hex number") || says("invalid unicode") || line.ends_with("\\\"")) {
        const bool isWindows = std::regex_search(line, std::regex(R"("([A-Za-z]:|\\\\))"));
        if (isWindows && std::regex_search(line, match, std::regex(R"re("([^"]*))re"))) {
            return "; backslashes in double quotes are escapes, and " + explainMissingPath(match.str(1));
        }
        return "; backslashes in double quotes are escapes, so use single quotes, and in a path write / "
               "between folders";
    }
    // YAML keeps % for itself, and between braces takes ${ for the start of a map.
    if (std::regex_search(line, match, std::regex(R"(: +(%\w+%|[^\s"'#]*\$\{\w+\}))"))) {
        if (const std::string hint = explainMissingPath(match.str(1)); !hint.empty()) return "; " + hint;
    }
    return {};
}

}  // namespace

std::string likelyYamlCause(const std::string& text, int line, const std::string& message) {
    const std::vector<std::string> lines = split(text, '\n');
    if (line >= 0 && line < std::ssize(lines)) {
        std::string cause = causeInPath(trimmed(lines[line].substr(0, judgedLength)), message);
        if (!cause.empty()) return cause;
    }
    // An unclosed quote is noticed only further down.
    for (int above = std::min(line, static_cast<int>(lines.size())) - 1; above >= 0; --above) {
        const std::string_view earlier = trimmedView(lines[above]);
        if (earlier.ends_with("\\\"") && !earlier.ends_with(R"(\\")") && earlier.size() <= judgedLength)
            return causeInPath(std::string(earlier), "");
    }
    // Stray characters from editors, web pages and chats.
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (has("```")) return "; remove the ``` lines";
    if (has("\n\t")) return "; indent with spaces, not tabs";
    return has("\u00A0") ? "; the file has no-break spaces, which must be retyped as plain ones" : "";
}

bool looksLikeToml(const std::string& text) {
    static const std::regex toml(R"(\[\[?[\w.-]+\]\]?\s*(#.*)?|[\w.-]+\s*=.*)");
    for (const std::string& line : split(text, '\n')) {
        const std::string start = trimmed(line.substr(0, judgedLength));
        if (!start.empty() && !start.starts_with('#')) return std::regex_match(start, toml);
    }
    return false;
}

}  // namespace reelsmith
