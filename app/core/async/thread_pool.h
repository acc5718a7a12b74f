#pragma once

#include <QThreadPool>

#include <functional>
#include <optional>

namespace reelsmith {

/// The message of what some work threw, if it did.
using ErrorMessage = std::optional<QString>;

/// Does `work` in `pool`, and then `done` on the GUI thread unless `owner` has gone. Nothing cancels it.
void runInThreadPool(QThreadPool* pool, QObject* owner, std::function<void()> work,
                     std::function<void(const ErrorMessage&)> done);

}  // namespace reelsmith
