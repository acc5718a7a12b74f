#include "trainer/base/log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "trainer/base/text/printable.h"

namespace reelsmith {

void Log::appendTo(const fs::path& file) {
    const std::scoped_lock lock(mutex_);
    file_.emplace(file, O_WRONLY | O_CREAT | O_APPEND);
    flush();
}

void Log::write(Level level, const std::string& message) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 32> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%F %T", localtime_r(&now, &local));

    const std::string shown = printableLines(message);
    const std::scoped_lock lock(mutex_);
    if (listener_) listener_(level, shown);
    unwritten_ += fmt::format("{}  {}{}\n", stamp.data(), prefix(level), shown);
    flush();
}

std::string_view Log::prefix(Level level) {
    if (level == Level::Warning) return "warning: ";
    return level == Level::Error ? "error: " : "";
}

// Does not throw, since a full disk is reported through this log. Unwritten text is retried with the next
// line.
void Log::flush() {
    if (!file_) return;
    const ssize_t written = ::write(file_->descriptor(), unwritten_.data(), unwritten_.size());
    if (written > 0) unwritten_.erase(0, written);
}

}  // namespace reelsmith
