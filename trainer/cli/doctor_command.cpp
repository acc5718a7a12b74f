#include <ATen/Version.h>

#include "trainer/cli/commands.h"

namespace reelsmith {

Exit doctorCommand(const Arguments& /*arguments*/) {
    fmt::print("{}", at::show_config());
    return Exit::Done;
}

}  // namespace reelsmith
