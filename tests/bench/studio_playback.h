#pragma once

#include "trainer/base/json.h"

namespace reelsmith {

/// Plays previews of 256x256x16 at 24 frames a second in the real window, on the Watch page and then on
/// Review, and counts the frames that were painted against those that were due. Needs a QApplication.
/// Gives {"watch": ROW, "review": ROW}; a row has videos, frames_due, frames_painted, frames_dropped and
/// percent_of_a_core.
Json measurePlayback(const fs::path& scratch);

}  // namespace reelsmith
