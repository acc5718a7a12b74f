#pragma once

#include "trainer/config/problem.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {

/// "train.steps: expected…", without the file and line.
inline QString keyAndMessage(const Problem& problem) {
    return toQt(problem.key.empty() ? problem.message : problem.key + ": " + problem.message);
}

}  // namespace reelsmith
