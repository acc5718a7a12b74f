#pragma once

#include <QObject>

#include <functional>
#include <memory>
#include <stop_token>

namespace reelsmith {

/// Does slow work off the GUI thread, and delivers the outcome of the latest request only.
class AsyncTask : public QObject {
    Q_OBJECT
public:
    using Failed = std::function<void(const QString& reason)>;

    using QObject::QObject;
    ~AsyncTask() override { cancel(); }
    Q_DISABLE_COPY_MOVE(AsyncTask)

    /// `work(std::stop_token)` may outlive this object, so it must own what it uses. Its result goes to
    /// `done`, or what it throws to `failed`, on the GUI thread.
    template <typename Work, typename Done>
    void run(Work work, Done done, Failed failed) {
        const auto result = std::make_shared<std::optional<std::invoke_result_t<Work&, std::stop_token>>>();
        start([result,
               work = std::move(work)](const std::stop_token& stop) mutable { result->emplace(work(stop)); },
              [result, done = std::move(done)] { done(std::move(**result)); }, std::move(failed));
    }

    /// Asks the work to stop. Nothing is delivered.
    void cancel();
    bool isBusy() const { return busy_; }

private:
    void start(std::function<void(const std::stop_token&)> work, std::function<void()> done, Failed failed);

    std::stop_source stop_;
    bool busy_ = false;
};

}  // namespace reelsmith
