#pragma once

#include "app/session.h"
#include "app/ship/ship_card.h"

namespace reelsmith {

/// Makes a new run that goes on from the checkpoint, and opens its settings.
class BranchCard : public ShipCard {
    Q_OBJECT
public:
    explicit BranchCard(Session* session);

private:
    void start(const ChosenCheckpoint& chosen) override;
    void adapt(const ChosenCheckpoint& chosen, bool isOtherRun) override;
    QString obstacle(const CheckpointFacts& facts) const override;
    void open(const RunFolder& parent, const RunFolder& branch);

    Session* session_;
    QLineEdit* folder_ = nullptr;
};

}  // namespace reelsmith
