#include "trainer/config/reference.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "trainer/config/yaml/yaml_text.h"

namespace reelsmith {
namespace {

std::string describeDefault(const Setting& setting) {
    if (!setting.defaultValue) return "required";
    const auto* list = std::get_if<TextList>(&*setting.defaultValue);
    return fmt::format(
        "`{}`", list != nullptr ? flowList(*list) : scalar(std::get<std::string>(*setting.defaultValue)));
}

constexpr auto tableHead = "| Setting | Value | Default | Meaning |\n|---|---|---|---|\n";

std::string rowOf(const Setting& setting) {
    return fmt::format("| `{}`{} | {} | {} | {} |\n", setting.key, setting.fixedInRun ? " †" : "",
                       setting.expectation(), describeDefault(setting), setting.help);
}

/// The settings that several recipes declare alike, by section. Where they differ, the commonest counts.
std::vector<const Setting*> sharedSettings(const Catalog& catalog) {
    std::map<std::string, int> uses;
    for (const Schema& schema : catalog) {
        for (const Setting& setting : schema.settings) ++uses[rowOf(setting)];
    }
    std::vector<const Setting*> shared;
    for (const Schema& schema : catalog) {
        for (const Setting& setting : schema.settings) {
            const int count = uses[rowOf(setting)];
            if (count < 2) continue;
            if (const auto same = std::ranges::find(shared, setting.key, &Setting::key);
                same != shared.end()) {
                if (count > uses[rowOf(**same)]) *same = &setting;
                continue;
            }
            auto place = shared.end();
            for (auto other = shared.begin(); other != shared.end(); ++other) {
                if ((*other)->section() == setting.section()) place = other + 1;
            }
            shared.insert(place, &setting);
        }
    }
    return shared;
}

std::string recipeSection(const Schema& schema, const std::vector<const Setting*>& shared) {
    std::string text = fmt::format("\n## `recipe: {}`\n\n{}\n\n{}", schema.recipe, schema.summary, tableHead);
    for (const Setting& setting : schema.settings) {
        const auto same = std::ranges::find(shared, setting.key, &Setting::key);
        if (same == shared.end() || rowOf(**same) != rowOf(setting)) text += rowOf(setting);
    }
    TextList absent;
    for (const Setting* setting : shared) {
        if (schema.find(setting->key) != nullptr) continue;
        const bool wholeSection = !setting->section().empty() && !schema.hasSection(setting->section());
        const std::string name = wholeSection ? setting->section() + ".*" : setting->key;
        if (absent.empty() || absent.back() != name) absent.push_back(name);
    }
    return absent.empty() ? text
                          : text + fmt::format("\nIt does not have `{}`.\n", fmt::join(absent, "`, `"));
}

}  // namespace

std::string referencePage(const Catalog& catalog) {
    std::string page =
        "# Settings\n\nThis page is the output of `reelsmith settings`. [Configs](configs.md) explains the "
        "file that holds them.\nA setting marked † cannot change when a run is continued.\n\n"
        "## Shared settings\n\nA recipe has these unless its own section says otherwise.\n\n";
    page += tableHead;
    const std::vector<const Setting*> shared = sharedSettings(catalog);
    for (const Setting* setting : shared) page += rowOf(*setting);
    for (const Schema& schema : catalog) page += recipeSection(schema, shared);
    return page;
}

}  // namespace reelsmith
