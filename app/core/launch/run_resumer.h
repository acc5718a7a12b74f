#pragma once

#include "app/core/config_draft.h"
#include "app/core/launch/config_check.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

namespace reelsmith {

class QueueMonitor;

/// Resumes the watched run from a pause. If the draft's settings differ from the engine's, it checks them and
/// has the engine save and stop, so that a new engine can continue with them.
class RunResumer : public QObject {
    Q_OBJECT
public:
    RunResumer(ConfigDraft* draft, RunMonitor* monitor, Navigator* navigator, QueueMonitor* queue,
               QWidget* window, QObject* parent);

    void resume();
    void cancel();
    bool isBusy() const { return config_.has_value(); }

    /// Call it when the watched run's engine has been launched with `config`.
    void recordLaunch(const Config& config);

Q_SIGNALS:
    void changed();
    /// The engine has saved and exited, and the receiver must start the next one.
    void stopped();

private:
    bool isUnchanged(const Config& config) const;
    void onCheckFinished(const CheckReport& report);
    void stopEngine(bool isQueued);
    void onStatusChanged();
    void sendContinue();
    void askToResumeUnchanged(const QString& reason);

    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Navigator* navigator_;
    QWidget* window_;
    QueueMonitor* queue_;
    ConfigCheck check_;
    std::optional<Config> config_;  ///< the config being applied
    bool isStopping_ = false;
    std::pair<std::string, int64_t> launched_;  ///< a config as YAML, and the generation of its engine
};

}  // namespace reelsmith
