#pragma once

#include <QFrame>

#include "trainer/run/status.h"

class QLabel;
class QProgressBar;

namespace reelsmith {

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

private:
    QLabel* state_;
    QLabel* headline_;
    QLabel* detail_;
    QProgressBar* progress_;
    QLabel* error_;
};

}  // namespace reelsmith
