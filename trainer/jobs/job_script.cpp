#include "trainer/jobs/job_script.h"

#include "trainer/base/strings.h"

namespace reelsmith {

std::string shellWord(std::string_view text) {
    return "'" + replaceAll(std::string(text), "'", R"('\'')") + "'";
}

// The quoted delimiter stops the shell from expanding anything in the config, and no text of the user's
// can end the document early, since toYaml() keeps each value on the line of its key or dash.
std::string shellScript(const Config& config, const RunFolder& folder, const fs::path& engine) {
    return fmt::format(R"(#!/bin/sh
# A Reelsmith training job. Run it again to continue the run.
#
#   usage:        sh THIS_SCRIPT [RUN_FOLDER]
#   environment:  REELSMITH names another reelsmith program
#   exit status:  0 done, 1 failed, 2 bad input, 75 saved but unfinished
set -eu

engine={}
run_folder={}

exec "${{REELSMITH:-$engine}}" train - --run-dir "${{1:-$run_folder}}" <<'REELSMITH_CONFIG'
{}REELSMITH_CONFIG
)",
                       shellWord(engine.string()), shellWord(folder.root().string()), config.toYaml());
}

}  // namespace reelsmith
