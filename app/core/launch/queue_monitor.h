#pragma once

#include <QThreadPool>
#include <QTimer>

#include "app/core/async/async_task.h"
#include "trainer/jobs/queue/report.h"

namespace reelsmith {

/// The studio's hand on the queue. It sees to it that there is a runner whenever there is work, and adds the
/// runs that have begun to the recent ones.
class QueueMonitor : public QObject {
    Q_OBJECT
public:
    explicit QueueMonitor(QObject* parent = nullptr);

    /// Unless it is on show, the queue is read seldom, and only while it has work.
    void setShown(bool shown);
    /// Runs `work`, which changes the queue, off the GUI thread. Changes keep their order and are never
    /// dropped.
    void change(std::function<void()> work, std::function<void()> done = {});
    void edit(std::function<void(Queue&)> edit);

    const QueueReport& report() const { return report_; }
    /// Why the queue cannot be read or run, or nothing.
    const QString& errorString() const { return errorString_; }

Q_SIGNALS:
    void changed();
    void refused(const QString& reason);

private:
    void poll();
    void scheduleNext();
    void noteBegunRuns();

    QueueReport report_;
    QString errorString_;
    bool shown_ = false;
    std::optional<QStringList> noted_;
    QTimer timer_;
    AsyncTask reader_;
    QThreadPool writer_;  ///< last, so that it is waited for first
};

}  // namespace reelsmith
