#include "trainer/jobs/scripts/script_parts.h"

namespace reelsmith {

std::string shellScript(const ResolvedJob& job) {
    return R"sh(#!/bin/bash
# A Reelsmith training job. Run it again to continue the run.
#
#   usage:        bash THIS_SCRIPT [RUN_FOLDER]
#   environment:  REELSMITH names another reelsmith program
#   exit status:  0 done, 1 failed, 2 bad input, 75 saved but unfinished
# shellcheck source=/dev/null
set -e
)sh" + preparation(job) +
           configWriting(job) + R"sh(
exec "$engine" train "$config" --run-dir "$run_folder"
)sh";
}

}  // namespace reelsmith
