#include "trainer/config/problem.h"

#include "trainer/base/json.h"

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

std::string CheckReport::toJson() const {
    Json json{{"problems", Json::array()}, {"warnings", warnings}, {"facts", Json::object()}};
    for (const Problem& problem : problems) {
        json["problems"].push_back({{"file", problem.origin.source},
                                    {"line", problem.origin.line},
                                    {"setting", problem.key},
                                    {"message", problem.message}});
    }
    for (const auto& [name, value] : facts) json["facts"][name] = value;
    return dumpJson(json, 2);
}

CheckReport CheckReport::fromJson(const std::string& text) {
    try {
        const Json json = Json::parse(text);
        CheckReport report{.warnings = json.at("warnings")};
        for (const Json& problem : json.at("problems")) {
            report.problems.push_back({.origin = {problem.at("file"), problem.at("line")},
                                       .key = problem.at("setting"),
                                       .message = problem.at("message")});
        }
        for (const auto& fact : json.at("facts").items()) report.facts.emplace_back(fact.key(), fact.value());
        return report;
    } catch (const Json::exception&) {
        throw BadInput("the engine gave no report");
    }
}

}  // namespace reelsmith
