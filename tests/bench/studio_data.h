#pragma once

#include "trainer/base/json.h"

namespace reelsmith {

/// Opens a list of 100,000 clips on the Data page of a real window, then scrolls, searches and edits it.
/// Needs a QApplication. The clips are made in `scratch`, and their scan goes to the cache folder.
Json measureDataGrid(const fs::path& scratch);

}  // namespace reelsmith
