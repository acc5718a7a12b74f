#include "trainer/jobs/scripts/cluster_profiles.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"

namespace reelsmith {
namespace {

JobEntries readEntries(const JsonFile& file, const std::string& name, const nlohmann::json& profile) {
    if (!profile.is_object()) file.reject(name, "is not an object of options");
    JobEntries entries;
    for (const auto& [key, value] : profile.items()) {
        const JobOption* option = findJobOption(key);
        if (option == nullptr) file.reject(name, fmt::format("has the unknown option \"{}\"", key));
        if (key == "kind" && value.is_string() &&
            std::ranges::count(jobKindNames, value.get<std::string>()) == 0)
            file.reject(name, fmt::format("has the unknown kind {}; use {}", value.dump(),
                                          fmt::join(jobKindNames, ", ")));
        const auto isText = [](const nlohmann::json& item) { return item.is_string(); };
        if (option->isList && value.is_array() && std::ranges::all_of(value, isText)) {
            entries[key] = value.get<TextList>();
        } else if (!option->isList && (value.is_string() || value.is_number())) {
            entries[key] = value.is_string() ? value.get<std::string>() : value.dump();
        } else {
            file.reject(name, fmt::format("needs {} for \"{}\"",
                                          option->isList ? "a list of texts" : "a text or a number", key));
        }
    }
    return entries;
}

}  // namespace

const JobEntries& ClusterProfiles::named(const std::string& name) const {
    if (const auto found = byName.find(name); found != byName.end()) return found->second;
    TextList names;
    for (const auto& profile : byName) names.push_back(profile.first);
    throw BadInput("there is no cluster profile \"{}\" in {}{}", name, profilesFile().string(),
                   names.empty() ? "" : fmt::format("; it has {}", fmt::join(names, ", ")));
}

void ClusterProfiles::keep(const std::string& name, JobEntries entries) {
    if (trimmed(name).empty() || !isUtf8(name)) throw BadInput("a cluster profile needs a name, in UTF-8");
    std::erase_if(entries, [](const auto& entry) {
        return std::visit([](const auto& value) { return value.empty(); }, entry.second);
    });
    byName[name] = std::move(entries);
}

fs::path profilesFile() {
    return configFolder() / "clusters.json";
}

ClusterProfiles readProfiles() {
    std::error_code unreadable;
    if (!fs::exists(profilesFile(), unreadable) && !unreadable) return {};
    const JsonFile file(profilesFile());
    file.expectFormat(profilesFormat);
    ClusterProfiles profiles{.lastUsed = file.get<std::string>("last_used", "")};
    for (const auto& [name, profile] : file.get<std::map<std::string, nlohmann::json>>("profiles")) {
        profiles.byName[name] = readEntries(file, name, profile);
    }
    return profiles;
}

void changeProfiles(const std::function<void(ClusterProfiles&)>& change) {
    ClusterProfiles profiles = readProfiles();
    change(profiles);
    Json json{{"format", profilesFormat}, {"last_used", profiles.lastUsed}, {"profiles", Json::object()}};
    for (const auto& [name, entries] : profiles.byName) {
        Json& profile = json["profiles"][name] = Json::object();
        for (const auto& [key, entry] : entries) {
            profile[key] = std::visit([](const auto& value) { return Json(value); }, entry);
        }
    }
    fs::create_directories(profilesFile().parent_path());
    writeAtomically(profilesFile(), dumpJson(json, 2) + "\n");
}

}  // namespace reelsmith
