#pragma once

#include <QThreadPool>

#include <functional>
#include <optional>

namespace reelsmith {

/// The message of the exception that some work threw, if any.
using ErrorMessage = std::optional<QString>;

/// Runs `work` in `pool`, then `done` on the GUI thread unless `owner` has been destroyed. It cannot be
/// cancelled.
void runInThreadPool(QThreadPool* pool, QObject* owner, std::function<void()> work,
                     std::function<void(const ErrorMessage&)> done);

}  // namespace reelsmith
