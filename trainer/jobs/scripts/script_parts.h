#pragma once

// The scripts name bash, which set-up lines expect, but keep to POSIX themselves, so `sh SCRIPT` works too.

#include "trainer/jobs/scripts/resolved_job.h"

namespace reelsmith {

std::string shellScript(const ResolvedJob& job);
std::string torchrunScript(const ResolvedJob& job);
std::string slurmScript(const ResolvedJob& job);

/// Sets $engine and $run_folder, runs the set-up lines, and refuses to go on if an input is missing.
/// Defines `say MESSAGE`, `refuse MESSAGE` and `need_program NAME`.
std::string preparation(const ResolvedJob& job);

/// Writes the config to the run folder, where all ranks can read it, and sets $config to that file.
/// `name` is expanded by the shell.
std::string configWriting(const ResolvedJob& job, std::string_view name = ".job.yaml");

}  // namespace reelsmith
