#pragma once

#include <QStackedWidget>

#include "app/core/async/async_task.h"
#include "app/core/launch/launcher.h"
#include "app/core/machine.h"
#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QLabel;
class QPushButton;

namespace reelsmith {

class CheckpointTable;
class EmptyState;
class ShipCard;

/// The watched run's checkpoints, and what can be done with one: try a prompt, branch, export.
class ShipPage : public QStackedWidget {
    Q_OBJECT
public:
    explicit ShipPage(const RunMonitor* monitor, Machine* machine, Launcher* launcher, Navigator* navigator,
                      QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeTableCard();
    void refresh();
    void showEmpty(const QString& title, const QString& hint);
    void onSelectionChanged();
    void updatePreviewsButton();
    /// The step of the previews that were made nearest to the selected checkpoint.
    std::optional<int64_t> nearestPreviews() const;

    const RunMonitor* monitor_;
    Navigator* navigator_;
    EmptyState* empty_;
    QPushButton* openRun_;
    CheckpointTable* table_;
    QPushButton* previews_;
    QLabel* errorLabel_;
    std::vector<ShipCard*> cards_;
    std::optional<Config> config_;
    std::optional<int64_t> pendingStep_;  ///< to be selected once the table has it
    AsyncTask readTask_;
};

}  // namespace reelsmith
