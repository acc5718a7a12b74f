#include "trainer/base/io/path_hints.h"

#include <fmt/format.h>

#include <array>
#include <regex>

#include "trainer/base/errors.h"
#include "trainer/base/io/files.h"
#include "trainer/base/text/printable.h"

namespace reelsmith {
namespace {

using namespace std::string_view_literals;

/// The first of YAML's escapes that could have put one of the characters into `path`, or empty.
std::string_view yamlEscapeIn(std::string_view path) {
    constexpr std::array escapes{
        std::pair("\t"sv, R"(\t)"),     std::pair("\n"sv, R"(\n)"),     std::pair("\r"sv, R"(\r)"),
        std::pair("\a"sv, R"(\a)"),     std::pair("\b"sv, R"(\b)"),     std::pair("\f"sv, R"(\f)"),
        std::pair("\v"sv, R"(\v)"),     std::pair("\x1b"sv, R"(\e)"),   std::pair("\0"sv, R"(\0)"),
        std::pair("\u2028"sv, R"(\L)"), std::pair("\u2029"sv, R"(\P)"), std::pair("\u0085"sv, R"(\N)")};
    for (const auto& [character, escape] : escapes) {
        if (path.find(character) != std::string_view::npos) return escape;
    }
    return {};
}

std::string hintFromText(const std::string& path) {
    // A shell drops the backslashes of an unquoted C:\clips, and Explorer's "Copy as path" adds quotes.
    static const std::regex drive(R"re((?:^|/)"?([A-Za-z]):)re");
    static const std::regex share(R"re((?:^|/)"?\\\\)re");
    static const std::regex variable(R"(\$\{[^}/]*\}|\$\([^)/]*\)|\$[A-Za-z_]\w*|%[A-Za-z_]\w{2,}%)");
    const std::string_view escape = yamlEscapeIn(path);
    const std::string escaped =
        fmt::format("backslashes in double quotes are escapes, so {} became a control code", escape);
    std::smatch match;
    if (std::regex_search(path, match, drive)) {
        return fmt::format(
            "it is a Windows path{}; give the path on this machine, which under WSL starts "
            "with /mnt/{:c}/",
            escape.empty() ? "" : ", and " + escaped, std::tolower(*match[1].first));
    }
    if (std::regex_search(path, share))
        return "it is a Windows path to a network share; mount that, and give the path on this machine";
    if (std::regex_search(path, match, variable)) {
        const std::string name = match.str();
        const bool isHome = name == "$HOME" || name == "${HOME}" || name == "%USERPROFILE%";
        return fmt::format("the variable {} is not expanded; write {} in its place", printable(name),
                           isHome ? "~" : "its value");
    }
    if (!escape.empty()) return escaped + "; write / between folders";
    if (path.find('\\') != std::string::npos)
        return "backslashes separate folders only in a Windows path; write / between them";
    return {};
}

/// Empty if all of it exists.
fs::path missingPartOf(const fs::path& path) {
    fs::path found;
    fs::path missing;
    std::error_code unreadable;
    for (const fs::path& part : path) {
        const bool isCut = part.native().find('\0') != std::string::npos;  // the system reads no further
        if (missing.empty() && !isCut && fs::exists(found / part, unreadable)) {
            found /= part;
        } else {
            missing /= part;
        }
    }
    return missing;
}

}  // namespace

std::string explainMissingPath(std::string_view asWritten) {
    constexpr size_t longestPath = 4096;  // std::regex takes stack for each character
    const std::string path(asWritten.substr(0, longestPath));
    const std::string hint = hintFromText(path);
    return hint.empty() || !path.starts_with('/') ? hint : hintFromText(missingPartOf(path));
}

std::string withPathHint(std::string message, const fs::path& path) {
    const std::string hint = explainMissingPath(missingPartOf(path).native());
    return hint.empty() ? std::move(message) : fmt::format("{}; {}", message, hint);
}

std::string misnamedFolderReason(const fs::path& path) {
    const std::string hint = explainMissingPath(missingPartOf(path).native());
    if (hint.empty()) return {};
    return fmt::format("{} does not exist; {}. If that name is meant, make the folder first",
                       printable(path.native()), hint);
}

void expectWellNamedFolder(const fs::path& path) {
    if (const std::string reason = misnamedFolderReason(path); !reason.empty()) throw BadInput("{}", reason);
}

}  // namespace reelsmith
