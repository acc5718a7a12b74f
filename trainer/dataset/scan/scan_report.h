#pragma once

#include <ostream>

#include "trainer/dataset/captions/trigger_word.h"
#include "trainer/dataset/scan/scan.h"

namespace reelsmith {

/// A line for each clip, then skipped files, warnings and totals.
void printScan(const Scan& scan, std::ostream& out, const TriggerWord& trigger = {});

/// {"clips": [...], "skipped": [...], "warnings": [...]}, written as it goes, with a line for each element.
void printScanAsJson(const Scan& scan, std::ostream& out, const TriggerWord& trigger = {});

}  // namespace reelsmith
