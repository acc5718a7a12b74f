#include "tests/fuzz/fuzz_target.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml/document.h"
#include "trainer/recipes/catalog/catalog.h"

using namespace reelsmith;

/// The first line is KEY=VALUE, used as an override and as an edit; "|" separates the items of a list.
/// The rest is the config.
void fuzz(std::string_view input) {
    const std::string assignment(input.substr(0, input.find('\n')));
    const std::string yaml(input.substr(std::min(assignment.size() + 1, input.size())));
    const ParsedConfig parsed = parseConfig(recipeCatalog(), yaml, "fuzz.yaml", {assignment});
    require(parsed.config.has_value() == parsed.problems.empty());
    if (parsed.config) require(!parsed.config->toYaml().empty());

    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) return;
    const TextList items = split(assignment.substr(equals + 1), '|');
    withSetting(yaml, assignment.substr(0, equals),
                items.size() == 1 ? RawValue(items.front()) : RawValue(items));
}
