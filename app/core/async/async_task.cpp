#include "app/core/async/async_task.h"

#include <QCoreApplication>

#include "app/core/async/thread_pool.h"

namespace reelsmith {
namespace {

/// Far more threads than cores, since work that waits for a slow disk must not hold up the rest.
QThreadPool* pool() {
    static QThreadPool* const threads = [] {
        auto* made = new QThreadPool(QCoreApplication::instance());
        made->setMaxThreadCount(32);
        return made;
    }();
    return threads;
}

}  // namespace

void AsyncTask::cancel() {
    stop_.request_stop();
    busy_ = false;
}

void AsyncTask::start(std::function<void(const std::stop_token&)> work, std::function<void()> done,
                      Failed failed) {
    cancel();
    stop_ = {};
    busy_ = true;
    const std::stop_token stop = stop_.get_token();
    runInThreadPool(
        pool(), this,
        [stop, work = std::move(work)] {
            if (!stop.stop_requested()) work(stop);
        },
        [this, stop, done = std::move(done), failed = std::move(failed)](const ErrorMessage& fault) {
            if (stop.stop_requested()) return;
            busy_ = false;
            fault ? failed(*fault) : done();
        });
}

}  // namespace reelsmith
