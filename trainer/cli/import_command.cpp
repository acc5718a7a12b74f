#include "trainer/base/printable.h"
#include "trainer/cli/commands.h"
#include "trainer/recipes/catalog/importers.h"

namespace reelsmith {

ExitCode importCommand(const Arguments& arguments) {
    const ImportedConfig imported = importConfig(arguments.source, arguments.theirs);
    fmt::print("{}", imported.yaml);
    fmt::print(stderr, "{}", printableLines(imported.report()));
    return ExitCode::Done;
}

}  // namespace reelsmith
