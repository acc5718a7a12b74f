#pragma once

#include <QDialog>

#include "trainer/config/config.h"

namespace reelsmith {

/// Shows the script that trains `config` in a new run folder, and saves it as an executable file.
class ExportDialog : public QDialog {
    Q_OBJECT
public:
    explicit ExportDialog(const Config& config, QWidget* parent = nullptr);

Q_SIGNALS:
    void saved(const QString& file);
};

}  // namespace reelsmith
