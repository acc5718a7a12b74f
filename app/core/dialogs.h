#pragma once

#include <QString>

#include <functional>

#include "trainer/base/io/files.h"

class QPushButton;
class QWidget;

namespace reelsmith {

/// Opens a message box and returns at once.
void showError(QWidget* parent, const QString& title, const QString& reason);

/// Runs `work`. If it throws, shows the error and returns false.
bool runOrShowError(QWidget* parent, const QString& title, const std::function<void()>& work);

/// Opens a question box and returns at once with its `action` button, whose object name is `name`.
QPushButton* askToConfirm(QWidget* parent, const QString& title, const QString& text, const char* name,
                          const QString& action);

/// These two return an empty path if the user cancels. They start in the home folder if `start` is on a disk
/// that does not respond.
fs::path askOpenFile(QWidget* parent, const QString& title, const fs::path& start = {},
                     const QString& filter = {});
fs::path askFolder(QWidget* parent, const QString& title, const fs::path& start = {});

/// Empty if the user cancels. A name without an extension gets that of `suggestion`, or of the filter that
/// the user picks.
fs::path askSavePath(QWidget* parent, const QString& title, const fs::path& suggestion,
                     const QString& filter);

}  // namespace reelsmith
