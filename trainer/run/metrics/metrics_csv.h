#pragma once

#include <stop_token>

#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Quotes `text` as one cell, and guards against formula injection.
std::string escapeCsvCell(std::string_view text);

/// Writes every metric of `runs` at full precision: a row for each step, with a `run` column if there are
/// several. The write is atomic, and is skipped if stopped.
void writeMetricsCsv(const fs::path& file, const std::vector<RunFolder>& runs,
                     const std::stop_token& stop = {});

}  // namespace reelsmith
