#pragma once

#include <QFrame>

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QLineEdit;
class QListWidget;
class QListWidgetItem;

namespace reelsmith {

/// The runs that can be compared, each with a tick: the recent ones, and those beside the watched one.
class RunPicker : public QFrame {
    Q_OBJECT
public:
    explicit RunPicker(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

    /// Looks for runs again, and ticks the watched one if it is new.
    void refresh();
    /// Asks for a run, or a folder of them, to add.
    void browse();
    std::vector<fs::path> ticked() const;

Q_SIGNALS:
    void ticksChanged();

private:
    QListWidgetItem* itemFor(const fs::path& run);

    const RunMonitor* monitor_;
    Navigator* navigator_;
    QLineEdit* search_;
    QListWidget* list_;
    fs::path watched_;
    AsyncTask looking_;
    AsyncTask adding_;
};

}  // namespace reelsmith
