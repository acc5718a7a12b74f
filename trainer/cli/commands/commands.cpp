#include "trainer/cli/commands/commands.h"

#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {

Config readConfig(const Arguments& arguments) {
    Config config = loadConfig(recipeCatalog(), arguments.source, arguments.overrides);
    if (arguments.runFolder.empty()) return config;
    return withDefaultsOf(RunFolder(arguments.runFolder), std::move(config));
}

RunFolder chooseRunFolder(const Arguments& arguments, const Config& config) {
    return arguments.runFolder.empty() ? newRunFolder(config) : RunFolder(arguments.runFolder);
}

}  // namespace reelsmith
