#pragma once

#include "app/core/async/async_task.h"
#include "app/core/config_draft.h"
#include "app/core/launch/run_resumer.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "trainer/jobs/host/device_claim.h"

namespace reelsmith {

class QueueMonitor;

/// Claims the draft's devices, has the engine check the config, then starts the run and shows it. Also queues
/// runs.
class Launcher : public QObject {
    Q_OBJECT
public:
    /// `window` is the parent of its dialogs.
    Launcher(ConfigDraft* draft, RunMonitor* monitor, Machine* machine, Navigator* navigator, QWidget* window,
             QObject* parent);

    void startNewRun() { checkAndLaunch(true); }
    /// Continues the watched run, paused or ended, with the draft's settings.
    void continueRun();
    void cancel();

    /// True from the click on Start until the engine is launched.
    bool isChecking() const { return pending_.has_value(); }
    /// Whether continueRun() has something to do.
    bool canContinue() const;
    QString activity() const { return check_.activity(); }

    /// The watched run, if its engine has ended and the draft leaves it work to do.
    std::optional<RunFolder> runToContinue() const;

    /// As enqueue() and spreadOverGpus() in trainer/jobs, in the background.
    void addToQueue(const std::vector<Config>& configs, bool spread = false,
                    const std::optional<RunFolder>& folder = {});
    QueueMonitor* queue() const { return queue_; }

Q_SIGNALS:
    void changed();

private:
    void checkAndLaunch(bool newRun);
    void claimDevices(const TextList& gpus);
    void launch(const CheckReport& report);
    void askToQueue(const Config& config, const RunFolder& folder, const DeviceHolder& occupant);

    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Machine* machine_;
    Navigator* navigator_;
    QWidget* window_;
    QueueMonitor* queue_;
    RunResumer* resumer_;
    ConfigCheck check_;
    AsyncTask claimTask_;
    std::optional<std::pair<Config, RunFolder>> pending_;
    std::shared_ptr<DeviceClaim> claim_;
    std::unique_ptr<QObject> gpuQueryContext_;  ///< destroying it drops a pending Machine::whenGpusKnown()
};

}  // namespace reelsmith
