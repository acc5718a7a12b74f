#include "trainer/config/reference.h"

#include <fmt/format.h>

#include "trainer/config/yaml_text.h"

namespace reelsmith {
namespace {

std::string describeDefault(const Setting& setting) {
    if (!setting.fallback) return "required";
    const auto* list = std::get_if<TextList>(&*setting.fallback);
    return fmt::format("`{}`",
                       list != nullptr ? flowList(*list) : scalar(std::get<std::string>(*setting.fallback)));
}

}  // namespace

std::string referencePage(const Catalog& catalog) {
    std::string page =
        "# Settings\n\nThis page is the output of `reelsmith settings`. [Configs](configs.md) explains the "
        "file that "
        "holds them.\nA setting marked † cannot change when a run is continued.\n";
    for (const Schema& schema : catalog) {
        page += fmt::format(
            "\n## `recipe: {}`\n\n{}\n\n| Setting | Value | Default | Meaning |\n|---|---|---|---|\n",
            schema.recipe, schema.summary);
        for (const Setting& setting : schema.settings) {
            page += fmt::format("| `{}`{} | {} | {} | {} |\n", setting.key, setting.fixedInRun ? " †" : "",
                                setting.expectation(), describeDefault(setting), setting.help);
        }
    }
    return page;
}

}  // namespace reelsmith
