#include "trainer/config/problem.h"

namespace reelsmith {
namespace {

std::string onePerLine(const std::vector<Problem>& problems) {
    std::string lines;
    for (const Problem& problem : problems) lines += (lines.empty() ? "" : "\n") + problem.text();
    return lines;
}

}  // namespace

std::string Problem::text() const {
    std::string result = origin.source;
    if (origin.line > 0) result += fmt::format(":{}", origin.line);
    if (!result.empty()) result += ": ";
    if (!key.empty()) result += key + ": ";
    return result + message;
}

ConfigError::ConfigError(std::vector<Problem> problems)
    : BadInput("{}", onePerLine(problems)), problems_(std::move(problems)) {}

}  // namespace reelsmith
