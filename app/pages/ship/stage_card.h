#pragma once

#include "app/core/launch/launcher.h"
#include "app/core/navigator.h"
#include "app/pages/ship/ship_card.h"

class QSpinBox;

namespace reelsmith {

/// Starts stage 2 of pose animation from a checkpoint of stage 1. Hidden for any other run.
class StageCard : public ShipCard {
    Q_OBJECT
public:
    explicit StageCard(Launcher* launcher, Navigator* navigator);

private:
    void start(const SelectedCheckpoint& chosen) override;
    void updateControls(const SelectedCheckpoint& chosen, bool isOtherRun) override;
    void launch(const std::string& yaml, const fs::path& file);

    Launcher* launcher_;
    Navigator* navigator_;
    QSpinBox* frames_;
    QLineEdit* motion_;
};

}  // namespace reelsmith
