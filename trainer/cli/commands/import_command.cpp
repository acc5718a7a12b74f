#include "trainer/base/text/printable.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/recipes/catalog/import/importers.h"

namespace reelsmith {

ExitCode importCommand(const Arguments& arguments) {
    const fs::path output = arguments.output == "-" ? "" : arguments.output;
    if (fs::exists(fs::symlink_status(output)))
        throw BadInput("{} exists already; choose another name", output.string());
    if (!output.empty() && !fs::is_directory(fs::absolute(output).parent_path()))
        throw BadInput("the folder of {} does not exist", output.string());
    const ImportedConfig imported = importConfig(arguments.source, arguments.foreignArguments, output);
    if (imported.sources) imported.sources->write();
    if (output.empty()) {
        fmt::print("{}", imported.yaml);
    } else {
        writeNewFile(output, imported.yaml);
    }
    fmt::print(stderr, "{}", printableLines(imported.report()));
    return ExitCode::Done;
}

}  // namespace reelsmith
