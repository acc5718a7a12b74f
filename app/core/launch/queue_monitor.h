#pragma once

#include <QThreadPool>
#include <QTimer>

#include "app/core/async/async_task.h"
#include "trainer/jobs/queue/report.h"

namespace reelsmith {

/// Polls and edits the queue. Starts a runner whenever there is work, and adds started runs to the recent
/// list.
class QueueMonitor : public QObject {
    Q_OBJECT
public:
    explicit QueueMonitor(QObject* parent = nullptr);

    /// While it is not shown, the queue is polled slowly, and only if it has work.
    void setShown(bool shown);
    /// Runs `work`, which changes the queue, off the GUI thread. Changes keep their order and are never
    /// dropped.
    void modify(std::function<void()> work, std::function<void()> done = {});
    void edit(std::function<void(Queue&)> edit);

    const QueueReport& report() const { return report_; }
    /// Why the queue cannot be read or run; empty if it can.
    const QString& errorString() const { return errorString_; }

Q_SIGNALS:
    void changed();
    void changeFailed(const QString& reason);

private:
    void poll();
    void scheduleNext();
    void addStartedRunsToRecent();

    QueueReport report_;
    QString errorString_;
    bool shown_ = false;
    std::optional<QStringList> knownStarted_;
    QTimer timer_;
    AsyncTask reader_;
    QThreadPool writer_;  ///< declared last, so that it is waited for before the other members are destroyed
};

}  // namespace reelsmith
