#pragma once

#include <QWidget>

#include "app/core/navigator.h"
#include "app/core/run_monitor.h"

class QPushButton;
class QStackedLayout;

namespace reelsmith {

class AsyncTask;
class EmptyState;
class PreviewTable;
class ReviewBoard;

/// The watched run's previews across its steps, or why there are none.
class ReviewPage : public QWidget {
    Q_OBJECT
public:
    explicit ReviewPage(const RunMonitor* monitor, Navigator* navigator, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void reset();
    void read();
    void display(std::shared_ptr<const PreviewTable> table);
    void showEmptyState(const QString& title, const QString& hint);

    const RunMonitor* monitor_;
    AsyncTask* readTask_;
    EmptyState* empty_;
    QPushButton* open_;
    ReviewBoard* board_;
    QStackedLayout* stack_;
    std::shared_ptr<const PreviewTable> table_;
    std::optional<int64_t> requestedStep_;
    RunState state_ = RunState::Starting;
};

}  // namespace reelsmith
