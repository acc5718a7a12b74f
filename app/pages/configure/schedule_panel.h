#pragma once

#include <QFrame>

#include "app/core/async/async_task.h"
#include "app/core/config_draft.h"
#include "app/core/machine.h"

class QLabel;

namespace reelsmith {

class ScheduleChart;

/// Draws the draft's schedules of learning rate and weight decay, with the code that the engine follows.
class SchedulePanel : public QFrame {
    Q_OBJECT
public:
    explicit SchedulePanel(const ConfigDraft* draft, const Machine* machine, QWidget* parent = nullptr);

    void display();

private:
    /// Every setting at its last valid value, so that a half-typed number does not blank the charts.
    Config lastValidConfig(QStringList& notes);
    int64_t samplesPerEpoch(const Config& config, QStringList& notes);
    /// Starts counting the draft's dataset, unless it has been counted.
    void count(const Config& config);
    /// "clip" or "prompt"
    std::string sampleNoun() const;
    int ranks(const Config& config) const;

    const ConfigDraft* draft_;
    const Machine* machine_;
    ScheduleChart* rate_;
    ScheduleChart* decay_;
    QLabel* note_;
    const Schema* schema_ = nullptr;
    Config::Fields lastValid_;
    AsyncTask countTask_;
    TextList countedSettings_;  ///< the settings that `listedCount_` is for
    int64_t listedCount_ = 0;
};

}  // namespace reelsmith
