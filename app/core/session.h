#pragma once

#include "app/core/config_draft.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QWidget;

namespace reelsmith {

class Launcher;
class Machine;

/// Owns the state of one window. Only the window uses it: a page is given the parts that it needs.
class Session : public QObject {
    Q_OBJECT
public:
    /// `window` becomes its parent, and that of the launcher's dialogs.
    explicit Session(QWidget* window);

    /// Its file() is empty until a config or a run has been opened.
    ConfigDraft* draft() const { return draft_; }
    RunMonitor* monitor() const { return monitor_; }
    Machine* machine() const { return machine_; }
    Navigator* navigator() const { return navigator_; }
    Launcher* launcher() const { return launcher_; }

private:
    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Machine* machine_;
    Navigator* navigator_;
    Launcher* launcher_;
};

}  // namespace reelsmith
