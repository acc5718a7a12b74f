#include "trainer/plan/check_report.h"

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

constexpr std::array<std::pair<const char*, int64_t Estimate::*>, 10> counts{
    {{"global_batch", &Estimate::globalBatch},
     {"steps", &Estimate::steps},
     {"trainable_parameters", &Estimate::trainableParameters},
     {"frozen_parameters", &Estimate::frozenParameters},
     {"peak_bytes", &Estimate::peakBytes},
     {"available_bytes", &Estimate::availableBytes},
     {"checkpoint_bytes", &Estimate::checkpointBytes},
     {"run_disk_free_bytes", &Estimate::runDiskFreeBytes},
     {"cache_bytes", &Estimate::cacheBytes},
     {"cache_disk_free_bytes", &Estimate::cacheDiskFreeBytes}}};

constexpr std::array<std::string_view, 7> verdictNames{
    "invalid", "needs_download", "finished", "does_not_fit", "valid", "unknown", "ready"};

Json writeEstimate(const Estimate& estimate) {
    Json json;
    for (const auto& [key, member] : counts) json[key] = estimate.*member;
    json["peak_during"] = estimate.peakDuring;
    json["memory"] = Json::array();
    for (const auto& [name, bytes] : estimate.memory)
        json["memory"].push_back({{"name", name}, {"bytes", bytes}});
    json["seconds"] = estimate.seconds ? Json(*estimate.seconds) : Json();
    json["in_use_by"] = estimate.inUseBy.empty() ? Json() : Json(estimate.inUseBy);
    return json;
}

Estimate readEstimate(const Json& json) {
    Estimate estimate{.peakDuring = json.at("peak_during")};
    for (const auto& [key, member] : counts) estimate.*member = json.at(key);
    for (const Json& part : json.at("memory")) estimate.memory.push_back({part.at("name"), part.at("bytes")});
    if (!json.at("seconds").is_null()) estimate.seconds = json.at("seconds").get<double>();
    if (!json.at("in_use_by").is_null()) estimate.inUseBy = json.at("in_use_by");
    return estimate;
}

}  // namespace

std::string CheckReport::toJson() const {
    Json json{{"problems", Json::array()}, {"warnings", warnings}, {"facts", Json::object()}};
    for (const Problem& problem : problems) {
        json["problems"].push_back({{"file", problem.origin.source},
                                    {"line", problem.origin.line},
                                    {"setting", problem.key},
                                    {"message", problem.message}});
    }
    for (const auto& [name, value] : facts) json["facts"][name] = value;
    json["advice"] = advice;
    json["proposal"] = Json::object();
    for (const auto& [key, value] : proposal) json["proposal"][key] = value;
    json["estimate"] = estimate ? writeEstimate(*estimate) : Json();
    json["download"] = download ? Json{{"bytes", download->bytes},
                                       {"free_bytes", download->freeBytes},
                                       {"folder", download->folder}}
                                : Json();
    json["verdict"] = verdictNames.at(static_cast<size_t>(verdict));
    return dumpJson(json, 2);
}

CheckReport CheckReport::fromJson(const std::string& text) {
    try {
        const Json json = Json::parse(text);
        CheckReport report{.warnings = json.at("warnings"), .advice = json.at("advice")};
        for (const Json& problem : json.at("problems")) {
            report.problems.push_back({.origin = {problem.at("file"), problem.at("line")},
                                       .key = problem.at("setting"),
                                       .message = problem.at("message")});
        }
        for (const auto& fact : json.at("facts").items()) report.facts.emplace_back(fact.key(), fact.value());
        for (const auto& setting : json.at("proposal").items())
            report.proposal.emplace_back(setting.key(), setting.value());
        if (!json.at("estimate").is_null()) report.estimate = readEstimate(json.at("estimate"));
        if (const Json& download = json.at("download"); !download.is_null())
            report.download =
                Download{download.at("bytes"), download.at("free_bytes"), download.at("folder")};
        const auto* name = std::ranges::find(verdictNames, json.at("verdict").get<std::string>());
        report.verdict =
            name == verdictNames.end() ? Verdict::Unknown : static_cast<Verdict>(name - verdictNames.begin());
        return report;
    } catch (const Json::exception&) {
        throw BadInput("the engine gave no report");
    }
}

}  // namespace reelsmith
