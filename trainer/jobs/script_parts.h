#pragma once

// The scripts name bash, which set-up lines expect, but keep to POSIX themselves, so `sh SCRIPT` works too.

#include "trainer/jobs/placed_job.h"

namespace reelsmith {

std::string shellScript(const PlacedJob& job);
std::string torchrunScript(const PlacedJob& job);
std::string slurmScript(const PlacedJob& job);

/// Sets $engine and $run_folder, runs the set-up lines, and refuses to go on if an input is missing.
/// Defines `say MESSAGE`, `refuse MESSAGE` and `need_program NAME`.
std::string preparation(const PlacedJob& job);

/// Writes the config to the run folder, where all ranks can read it, and sets $config to that file.
/// `name` is expanded by the shell.
std::string configWriting(const PlacedJob& job, std::string_view name = ".job.yaml");

}  // namespace reelsmith
