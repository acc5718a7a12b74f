#pragma once

#include <QDialog>

#include "trainer/config/import/importer.h"

namespace reelsmith {

/// Shows what became of each key of another program's config. Accepting it means to open the result.
class ImportDialog : public QDialog {
    Q_OBJECT
public:
    ImportDialog(const ImportedConfig& imported, QWidget* parent);
};

}  // namespace reelsmith
