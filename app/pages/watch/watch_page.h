#pragma once

#include <QStackedWidget>

#include "app/core/launch/launcher.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

namespace reelsmith {

class RunPlots;
class RunSummary;

/// The watched run's progress, plots, previews and log.
class WatchPage : public QStackedWidget {
    Q_OBJECT
public:
    explicit WatchPage(const RunMonitor* monitor, const Launcher* launcher, Navigator* navigator,
                       QWidget* parent = nullptr);

private:
    QWidget* makeEmptyState();
    QWidget* makeRunView();
    void displayStatus();
    void displayPlots();
    void displayMarks();

    const Launcher* launcher_;
    Navigator* navigator_;
    const RunMonitor* monitor_;
    RunSummary* summary_;
    RunPlots* plots_;
    int64_t plannedSteps_ = 0;
    int64_t playing_ = -1;
};

}  // namespace reelsmith
