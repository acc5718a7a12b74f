#pragma once

#include "app/core/navigator.h"
#include "app/pages/ship/ship_card.h"

class QCheckBox;

namespace reelsmith {

/// Exports the checkpoint as a model or a LoRA, with `reelsmith export`.
class WeightsCard : public ShipCard {
    Q_OBJECT
public:
    explicit WeightsCard(Navigator* navigator);

private:
    void start(const SelectedCheckpoint& checkpoint) override;
    void updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) override;

    Navigator* navigator_;
    QComboBox* precision_;
    QComboBox* weights_;
    QComboBox* part_;   // for recipes with export.part
    QCheckBox* merge_;  // for LoRA runs
    QLineEdit* folder_ = nullptr;
};

}  // namespace reelsmith
