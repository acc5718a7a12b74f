#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith {

ExitCode importCommand(const Arguments& arguments) {
    const ImportedConfig imported = importConfig(arguments.source, arguments.foreignArguments);
    fmt::print("{}", imported.yaml);
    fmt::print(stderr, "{}", printableLines(imported.report()));
    return ExitCode::Done;
}

}  // namespace reelsmith
