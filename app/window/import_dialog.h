#pragma once

#include <QDialog>

#include "trainer/config/import/importer.h"

namespace reelsmith {

/// Shows how each key of another program's config was imported. Accepting it opens the result.
class ImportDialog : public QDialog {
    Q_OBJECT
public:
    ImportDialog(const ImportedConfig& imported, QWidget* parent);
};

}  // namespace reelsmith
