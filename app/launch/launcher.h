#pragma once

#include "app/background.h"
#include "app/launch/config_check.h"
#include "trainer/jobs/device_claim.h"

class QPushButton;

namespace reelsmith {

class QueueMonitor;
class Session;

/// Claims the draft's devices, has the engine check it, then starts it and shows the run; or else queues it.
class Launcher : public QObject {
    Q_OBJECT
public:
    explicit Launcher(Session* session);

    void startNewRun() { checkAndLaunch(true); }
    /// Goes on with the watched run, with the draft's settings. A paused engine that has others is stopped,
    /// so that a new one can take its place.
    void continueRun();
    void cancel();

    /// From the press of Start until there is an engine.
    bool isChecking() const { return checked_.has_value(); }
    QString activity() const { return check_.activity(); }

    /// The watched run, if no engine is at work in it and the draft leaves it something to do.
    std::optional<RunFolder> runToContinue() const;

    /// As enqueue() and spreadOverGpus() in trainer/jobs, in the background.
    void addToQueue(const std::vector<Config>& configs, bool spread = false,
                    const std::optional<RunFolder>& folder = {});
    QueueMonitor* queue() const { return queue_; }

Q_SIGNALS:
    void changed();

private:
    void checkAndLaunch(bool newRun);
    void endPause();
    void offerOldSettings(const TextList& edited);
    void restartOnceStopped();
    void claimDevices(const TextList& gpus);
    void launch(const CheckReport& report);
    void offerQueue(const Config& config, const RunFolder& folder, const DeviceHolder& rival);
    /// Opens a question, and returns the button that says yes.
    QPushButton* offer(const QString& title, const QString& text, const char* name, const QString& action);
    QWidget* window() const;
    void refuse(const QString& failure, const QString& reason);

    Session* session_;
    QueueMonitor* queue_;
    ConfigCheck check_;
    Background claiming_;
    std::optional<std::pair<Config, RunFolder>> checked_;
    /// The config that this last started, and the generation of that engine in the watched run.
    std::pair<std::string, int64_t> launched_;
    std::shared_ptr<DeviceClaim> claim_;
    std::unique_ptr<QObject>
        asking_;  ///< lives while this start may wait for the list of GPUs, or for an engine to stop
};

}  // namespace reelsmith
