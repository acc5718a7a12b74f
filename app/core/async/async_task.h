#pragma once

#include <QObject>

#include <functional>
#include <memory>
#include <stop_token>

namespace reelsmith {

/// Runs slow work on a worker thread, and delivers the result of the latest run() only.
class AsyncTask : public QObject {
    Q_OBJECT
public:
    /// What quitting does about work that has been cancelled but has not returned.
    enum class OnQuit : uint8_t {
        Abandon,  ///< for reads, which never return from a dead mount
        Wait,     ///< for work that must finish or clean up what it writes
    };
    using ErrorHandler = std::function<void(const QString& reason)>;

    explicit AsyncTask(QObject* parent = nullptr) : QObject(parent) {}
    explicit AsyncTask(OnQuit onQuit) : onQuit_(onQuit) {}
    ~AsyncTask() override { cancel(); }
    Q_DISABLE_COPY_MOVE(AsyncTask)

    /// `work(std::stop_token)` may outlive this object, so it must own what it uses. Its result goes to
    /// `done`, or the message of its exception to `failed`, on the GUI thread.
    template <typename Work, typename Done>
    void run(Work work, Done done, ErrorHandler failed) {
        const auto result = std::make_shared<std::optional<std::invoke_result_t<Work&, std::stop_token>>>();
        start([result,
               work = std::move(work)](const std::stop_token& stop) mutable { result->emplace(work(stop)); },
              [result, done = std::move(done)] { done(std::move(**result)); }, std::move(failed));
    }

    /// Asks the work to stop. Neither callback is called.
    void cancel();
    bool isBusy() const { return busy_; }

    /// For quitting: waits for QThreadPool::globalInstance() and for OnQuit::Wait tasks, and briefly for the
    /// rest. If it returns false, a worker is stuck, and destroying the application would block on it.
    static bool waitForAll();

private:
    void start(std::function<void(const std::stop_token&)> work, std::function<void()> done,
               ErrorHandler failed);

    OnQuit onQuit_ = OnQuit::Abandon;
    std::stop_source stop_;
    bool busy_ = false;
};

}  // namespace reelsmith
