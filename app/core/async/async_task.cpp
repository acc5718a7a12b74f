#include "app/core/async/async_task.h"

#include <QCoreApplication>

#include <limits>

#include "app/core/async/thread_pool.h"

namespace reelsmith {
namespace {

constexpr int abandonAfterMs = 2000;

/// Unlimited, since a worker that is stuck on a dead mount keeps its thread and must not starve the rest.
QThreadPool* makeUnlimitedPool() {
    auto* pool = new QThreadPool(QCoreApplication::instance());
    pool->setMaxThreadCount(std::numeric_limits<int>::max());
    return pool;
}

QThreadPool* poolFor(AsyncTask::OnQuit onQuit) {
    static QThreadPool* const abandoned = makeUnlimitedPool();
    static QThreadPool* const awaited = makeUnlimitedPool();
    return onQuit == AsyncTask::OnQuit::Wait ? awaited : abandoned;
}

}  // namespace

void AsyncTask::cancel() {
    stop_.request_stop();
    busy_ = false;
}

bool AsyncTask::waitForAll() {
    QThreadPool::globalInstance()->waitForDone();
    poolFor(OnQuit::Wait)->waitForDone();
    return poolFor(OnQuit::Abandon)->waitForDone(abandonAfterMs);
}

void AsyncTask::start(std::function<void(const std::stop_token&)> work, std::function<void()> done,
                      ErrorHandler failed) {
    cancel();
    stop_ = {};
    busy_ = true;
    const std::stop_token stop = stop_.get_token();
    runInThreadPool(
        poolFor(onQuit_), this,
        [stop, work = std::move(work)] {
            if (!stop.stop_requested()) work(stop);
        },
        [this, stop, done = std::move(done), failed = std::move(failed)](const ErrorMessage& error) {
            if (stop.stop_requested()) return;
            busy_ = false;
            error ? failed(*error) : done();
        });
}

}  // namespace reelsmith
