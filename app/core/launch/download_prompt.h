#pragma once

#include <QString>

#include <functional>

#include "trainer/plan/check_report.h"

class QWidget;

namespace reelsmith {

/// "29.0 GB must be downloaded into FOLDER, which has 120.3 GB free."
QString describeDownload(const Download& download);

/// Returns at once, and calls `answered` later with whether the user agreed.
void askToDownload(QWidget* parent, const Download& download, const std::function<void(bool)>& answered);

}  // namespace reelsmith
