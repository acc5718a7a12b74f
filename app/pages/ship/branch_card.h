#pragma once

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"
#include "app/pages/ship/ship_card.h"

namespace reelsmith {

/// Creates a new run that continues from the checkpoint, and opens its settings.
class BranchCard : public ShipCard {
    Q_OBJECT
public:
    explicit BranchCard(const RunMonitor* monitor, Navigator* navigator);

private:
    void start(const SelectedCheckpoint& checkpoint) override;
    void updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) override;
    QString disabledReason(const CheckpointInfo& info) const override;
    void open(const RunFolder& parent, const RunFolder& branch);

    const RunMonitor* monitor_;
    Navigator* navigator_;
    QLineEdit* folder_ = nullptr;
};

}  // namespace reelsmith
