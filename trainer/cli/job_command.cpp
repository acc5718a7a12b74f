#include "trainer/cli/commands.h"
#include "trainer/config/loader.h"
#include "trainer/jobs/job_script.h"
#include "trainer/jobs/launch.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith {

Exit jobCommand(const Arguments& arguments) {
    const Config config = loadConfig(recipeCatalog(), arguments.source, arguments.overrides);
    for (const Problem& missing : config.missingPaths()) {  // it may exist where the script will run
        fmt::print(stderr, "warning: {}\n", missing.text());
    }
    const RunFolder folder =
        arguments.runFolder.empty() ? newRunFolder(config) : RunFolder(arguments.runFolder);
    fmt::print("{}", shellScript(config, folder, enginePath()));
    return Exit::Done;
}

}  // namespace reelsmith
