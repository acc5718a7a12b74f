#pragma once

#include "app/core/launch/launcher.h"
#include "app/core/navigator.h"
#include "app/pages/ship/ship_card.h"
#include "trainer/config/recipe/follow_up.h"

namespace reelsmith {

/// Starts the recipe's FollowUp from the selected checkpoint. Hidden for a run that has none.
class FollowUpCard : public ShipCard {
    Q_OBJECT
public:
    explicit FollowUpCard(Launcher* launcher, Navigator* navigator);

private:
    void start(const SelectedCheckpoint& checkpoint) override;
    void updateControls(const SelectedCheckpoint& checkpoint, bool isOtherRun) override;
    void launch(const std::string& yaml, const fs::path& file);

    Launcher* launcher_;
    Navigator* navigator_;
    QLabel* summary_;
    QBoxLayout* editorRow_;
    std::optional<FollowUp> followUp_;
    QList<QWidget*> editors_;  ///< one for each of FollowUp::inputs
};

}  // namespace reelsmith
