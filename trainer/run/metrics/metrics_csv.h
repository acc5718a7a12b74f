#pragma once

#include <stop_token>

#include "trainer/run/run_folder.h"

namespace reelsmith {

/// `text` as one cell that no spreadsheet takes for a formula.
std::string escapeCsvCell(std::string_view text);

/// Every metric of `runs` at full precision: a row for each step, after a `run` column if there are several.
/// The file appears whole, and not at all if this is stopped.
void writeMetricsCsv(const fs::path& file, const std::vector<RunFolder>& runs,
                     const std::stop_token& stop = {});

}  // namespace reelsmith
