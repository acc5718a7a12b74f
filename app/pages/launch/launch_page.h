#pragma once

#include <QWidget>

#include "app/core/config_draft.h"
#include "app/core/launch/launcher.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QPushButton;

namespace reelsmith {

class CheckPanel;

/// What the draft will need, the devices for it, and the queue.
class LaunchPage : public QWidget {
    Q_OBJECT
public:
    explicit LaunchPage(ConfigDraft* draft, const RunMonitor* monitor, Machine* machine, Launcher* launcher,
                        Navigator* navigator, QWidget* parent = nullptr);

private:
    void display();
    /// The draft's config, or nullopt after showing its problems.
    std::optional<Config> configToQueue();
    void queueToContinue();
    void askForSweep();

    ConfigDraft* draft_;
    const RunMonitor* monitor_;
    Machine* machine_;
    Launcher* launcher_;
    Navigator* navigator_;
    CheckPanel* check_;
    QPushButton* start_;
    QPushButton* continue_;
    QPushButton* queue_;
    QPushButton* sweep_;
};

}  // namespace reelsmith
