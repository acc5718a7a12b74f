#include "app/core/async/thread_pool.h"

#include <QFutureWatcher>
#include <QPromise>

#include <atomic>
#include <future>

#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// Synchronises through the standard library, since ThreadSanitizer cannot see the locks inside Qt.
class PoolTask : public QRunnable {
public:
    explicit PoolTask(std::function<void()> work) : work_(std::move(work)) { finished_.start(); }

    QFuture<void> end() const { return finished_.future(); }
    std::shared_future<ErrorMessage> error() { return error_.get_future(); }

    void startIn(QThreadPool* pool) {
        isReady_ = true;
        pool->start(this);
    }

    void run() override {
        isReady_.wait(false);
        ErrorMessage error;
        try {
            std::exchange(work_, {})();
        } catch (const std::exception& exception) {
            error = toQt(exception.what());
        }
        error_.set_value(std::move(error));
        finished_.finish();
    }

private:
    std::function<void()> work_;
    std::atomic<bool> isReady_ = false;
    std::promise<ErrorMessage> error_;
    QPromise<void> finished_;
};

}  // namespace

void runInThreadPool(QThreadPool* pool, QObject* owner, std::function<void()> work,
                     std::function<void(const ErrorMessage&)> done) {
    auto* task = new PoolTask(std::move(work));  // the pool deletes it
    auto* watcher = new QFutureWatcher<void>(owner);
    QObject::connect(watcher, &QFutureWatcherBase::finished, owner,
                     [watcher, error = task->error(), done = std::move(done)] {
                         watcher->deleteLater();
                         done(error.get());
                     });
    watcher->setFuture(task->end());
    task->startIn(pool);
}

}  // namespace reelsmith
