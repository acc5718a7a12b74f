#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The user-facing log. Lines go to the listener at once, and are buffered until there is a file: the run
/// folder is created only after the input has been checked, and the warnings of that check belong in it.
class Log {
public:
    enum class Level : uint8_t { Progress, Info, Warning, Error };
    using Listener = std::function<void(Level, const std::string&)>;

    explicit Log(Listener listener = {}) : listener_(std::move(listener)) {}

    void appendTo(const fs::path& file);

    void write(Level level, const std::string& message);
    void info(const std::string& message) { write(Level::Info, message); }
    void warn(const std::string& message) { write(Level::Warning, message); }

    /// "warning: ", "error: " or nothing.
    static std::string_view prefix(Level level);

private:
    void flush();

    std::mutex mutex_;
    Listener listener_;
    std::optional<File> file_;
    std::string unwritten_;
};

}  // namespace reelsmith
