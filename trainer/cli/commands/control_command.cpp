#include "trainer/cli/commands/commands.h"

namespace reelsmith {

ExitCode controlCommand(const Arguments& arguments) {
    requestAndWait(RunFolder(arguments.source), arguments.request);
    return ExitCode::Done;
}

}  // namespace reelsmith
