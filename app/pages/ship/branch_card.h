#pragma once

#include "app/core/session.h"
#include "app/pages/ship/ship_card.h"

namespace reelsmith {

/// Makes a new run that goes on from the checkpoint, and opens its settings.
class BranchCard : public ShipCard {
    Q_OBJECT
public:
    explicit BranchCard(Session* session);

private:
    void start(const SelectedCheckpoint& chosen) override;
    void updateControls(const SelectedCheckpoint& chosen, bool isOtherRun) override;
    QString disabledReason(const CheckpointInfo& info) const override;
    void open(const RunFolder& parent, const RunFolder& branch);

    Session* session_;
    QLineEdit* folder_ = nullptr;
};

}  // namespace reelsmith
