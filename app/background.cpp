#include "app/background.h"

#include <QCoreApplication>
#include <QFutureWatcher>
#include <QtConcurrentRun>

#include "widgets/qt_text.h"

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

void Background::cancel() {
    stop_.request_stop();
    busy_ = false;
}

void Background::start(std::function<void(const std::stop_token&)> work, std::function<void()> done,
                       Failed failed) {
    cancel();
    stop_ = {};
    busy_ = true;
    using Fault = std::optional<QString>;
    auto* watcher = new QFutureWatcher<Fault>(this);
    connect(watcher, &QFutureWatcherBase::finished, this,
            [this, watcher, stop = stop_.get_token(), done = std::move(done), failed = std::move(failed)] {
                watcher->deleteLater();
                if (stop.stop_requested()) return;
                busy_ = false;
                const Fault fault = watcher->result();
                fault ? failed(*fault) : done();
            });
    watcher->setFuture(
        QtConcurrent::run(pool(), [work = std::move(work), stop = stop_.get_token()]() -> Fault {
            try {
                if (!stop.stop_requested()) work(stop);
                return std::nullopt;
            } catch (const std::exception& error) {
                return toQt(error.what());
            }
        }));
}

}  // namespace reelsmith
