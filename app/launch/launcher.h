#pragma once

#include "app/launch/config_check.h"

namespace reelsmith {

class Session;

/// Has the engine check the draft, then starts it and shows the run.
class Launcher : public QObject {
    Q_OBJECT
public:
    explicit Launcher(Session* session);

    void startNewRun() { checkAndLaunch(true); }
    /// Restarts the watched run with the draft's settings.
    void continueRun() { checkAndLaunch(false); }
    void cancel();

    bool isChecking() const { return check_.isRunning(); }
    QString activity() const { return check_.activity(); }

Q_SIGNALS:
    void changed();

private:
    void checkAndLaunch(bool newRun);
    void launch(const std::vector<Problem>& problems);

    Session* session_;
    ConfigCheck check_;
    std::optional<std::pair<Config, RunFolder>> checked_;
};

}  // namespace reelsmith
