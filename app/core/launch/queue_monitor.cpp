#include "app/core/launch/queue_monitor.h"

#include "app/core/async/thread_pool.h"
#include "app/core/preferences.h"
#include "trainer/jobs/queue/runner.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds visiblePollInterval{700};
constexpr std::chrono::milliseconds hiddenPollInterval{5000};
constexpr const char* startedRunsKey = "queue/noted";

}  // namespace

QueueMonitor::QueueMonitor(QObject* parent) : QObject(parent) {
    writer_.setMaxThreadCount(1);
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &QueueMonitor::poll);
    timer_.start(0);
}

void QueueMonitor::setShown(bool shown) {
    shown_ = shown;
    if (shown) poll();
}

void QueueMonitor::modify(std::function<void()> work, std::function<void()> done) {
    runInThreadPool(
        &writer_, this,
        [work = std::move(work)] {
            work();
            ensureQueueRunner(enginePath());
        },
        [this, done = std::move(done)](const ErrorMessage& error) {
            if (error) Q_EMIT changeFailed(*error);
            if (!error && done) done();
            poll();
        });
}

void QueueMonitor::edit(std::function<void(Queue&)> edit) {
    modify([edit = std::move(edit)] { editQueue(edit); });
}

void QueueMonitor::poll() {
    timer_.stop();
    reader_.run(
        [](const std::stop_token&) {
            QueueReport report = reportQueue();
            if (report.hasWork && !report.hasRunner) ensureQueueRunner(enginePath());
            return report;
        },
        [this](QueueReport report) {
            report_ = std::move(report);
            errorString_.clear();
            addStartedRunsToRecent();
            scheduleNext();
        },
        [this](const QString& reason) {
            errorString_ = reason;
            scheduleNext();
        });
}

void QueueMonitor::scheduleNext() {
    if (shown_ || report_.hasWork) timer_.start(shown_ ? visiblePollInterval : hiddenPollInterval);
    Q_EMIT changed();
}

// Each only once, so that a run that the user removed from the recent list stays removed.
void QueueMonitor::addStartedRunsToRecent() {
    const QStringList known =
        knownStarted_ ? *knownStarted_ : preferences::value(startedRunsKey).toStringList();
    QStringList started;
    for (const auto& row : report_.rows) {
        if (!row.status) continue;
        started << pathToQt(row.entry.folder);
        if (!known.contains(started.back()))
            preferences::addRecent(preferences::Recent::Runs, row.entry.folder);
    }
    if (started != known) preferences::setValue(startedRunsKey, started);
    knownStarted_ = started;
}

}  // namespace reelsmith
