#pragma once

#include <QFrame>

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QLineEdit;
class QListWidget;
class QListWidgetItem;

namespace reelsmith {

/// A checkable list of the runs that can be compared: the recent ones, and the siblings of the watched one.
class RunPicker : public QFrame {
    Q_OBJECT
public:
    explicit RunPicker(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

    /// Lists the runs again, and checks the watched one if it has changed.
    void refresh();
    /// Asks for a run, or a folder of them, to add.
    void browse();
    std::vector<fs::path> checkedRuns() const;

Q_SIGNALS:
    void checkedChanged();

private:
    QListWidgetItem* itemFor(const fs::path& run);

    const RunMonitor* monitor_;
    Navigator* navigator_;
    QLineEdit* search_;
    QListWidget* list_;
    fs::path watched_;
    AsyncTask listTask_;
    AsyncTask addTask_;
};

}  // namespace reelsmith
