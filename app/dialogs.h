#pragma once

#include <QString>

#include <functional>

#include "trainer/base/files.h"

class QWidget;

namespace reelsmith {

/// Shows `reason` under `failure`, and returns at once.
void complain(QWidget* parent, const QString& failure, const QString& reason);

/// Runs `work`. If it throws, shows the reason under `failure` and returns false.
bool attempt(QWidget* parent, const QString& failure, const std::function<void()>& work);

/// Empty if the user cancels. A name without an extension gets that of `suggestion`, or of the filter that
/// the user picks.
fs::path askSavePath(QWidget* parent, const QString& title, const fs::path& suggestion,
                     const QString& filter);

}  // namespace reelsmith
