#pragma once

#include "app/core/machine.h"
#include "app/core/run_monitor.h"
#include "app/pages/ship/ship_card.h"
#include "app/pages/ship/tries.h"
#include "trainer/jobs/host/device_claim.h"

class QTreeWidget;

namespace reelsmith {

class TryInputs;
class VideoFolderView;

/// Renders a new prompt from the checkpoint with `reelsmith sample`, plays it, and lists the earlier tries.
class TryCard : public ShipCard {
    Q_OBJECT
public:
    explicit TryCard(const RunMonitor* monitor, Machine* machine);

private:
    /// One of the run's settings that a try can change.
    struct Option {
        std::string key;
        QLabel* label;
        QLineEdit* value;
    };

    void start(const SelectedCheckpoint& checkpoint) override;
    void updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) override;
    /// If it yields to a run that has the GPU, it asks what to do instead.
    void render(const SelectedCheckpoint& checkpoint, const Try& request, DeviceClaim::IfBusy ifBusy);
    QBoxLayout* makeOptions();
    QWidget* makeHistory();
    void listDevices();
    void showTries(std::vector<Try> tries);
    const Try* selected() const;
    void playSelected();
    void reuseSelected();
    void removeSelected();

    const RunMonitor* monitor_;
    Machine* machine_;
    TryInputs* inputs_ = nullptr;
    QLineEdit* prompt_;
    QLineEdit* laterPrompt_;
    std::vector<Option> options_;
    QComboBox* weights_;
    QComboBox* device_;
    VideoFolderView* player_;
    QTreeWidget* history_;
    QWidget* historyPanel_ = nullptr;
    std::vector<Try> tries_;
    AsyncTask readTask_;
    std::unique_ptr<QObject> gpuQueryContext_;  ///< destroying it drops a pending whenGpusKnown()
};

}  // namespace reelsmith
