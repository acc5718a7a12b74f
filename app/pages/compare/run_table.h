#pragma once

#include <QTreeWidget>

#include <map>

#include "app/shared/run_plots.h"

namespace reelsmith {

/// Each setting of a run as YAML, in schema order. One that changed during the run lists all its values.
using SettingTexts = std::vector<std::pair<std::string, std::string>>;

/// Throws BadInput.
SettingTexts readSettingTexts(const RunFolder& run, const RunStatus& status);

/// A row for each compared run, with its results and the settings in which the runs differ.
class RunTable : public QTreeWidget {
    Q_OBJECT
public:
    struct Row {
        RunPlots::Source run;
        const SettingTexts* settings;  ///< empty until they have been read
    };

    explicit RunTable(QWidget* parent = nullptr);

    /// `smoothing` is in steps. Returns how many settings differ.
    qsizetype display(const QList<Row>& rows, int smoothing);
};

}  // namespace reelsmith
