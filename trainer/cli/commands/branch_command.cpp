#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/checkpoint/branch.h"

namespace reelsmith {

ExitCode branchCommand(const Arguments& arguments) {
    expectWellNamedFolder(arguments.runFolder);
    Console console;
    const RunFolder branch = branchRun(recipeCatalog(), RunFolder(arguments.source), arguments.step,
                                       arguments.runFolder, console.log());
    printPath(branch.root().native());
    return ExitCode::Done;
}

}  // namespace reelsmith
