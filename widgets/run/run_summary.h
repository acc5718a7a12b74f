#pragma once

#include <QFrame>

#include "trainer/run/control/status.h"
#include "widgets/theme/theme.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace reelsmith {

QString stateTitle(RunState state);
theme::Color stateColor(RunState state);
/// Makes `label` a badge that names `state` in its colour.
void displayState(QLabel* label, RunState state);

/// A run's state, progress and time left, and why it failed if it did.
class RunSummary : public QFrame {
    Q_OBJECT
public:
    explicit RunSummary(QWidget* parent = nullptr);

    /// For when there is no run to show.
    void displayIdle(const QString& state, const QString& hint);
    void display(const RunStatus& status);
    /// Shows Continue beside the cause of a failure.
    void setContinueVisible(bool visible);
    /// A problem that does not stop the run; empty for none.
    void setWarning(const QString& text);

Q_SIGNALS:
    void continueRequested();

private:
    QLabel* state_;
    QLabel* headline_;
    QLabel* detail_;
    QProgressBar* progress_;
    QLabel* error_;
    QPushButton* continue_;
    QLabel* warning_;
};

}  // namespace reelsmith
