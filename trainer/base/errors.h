#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>

namespace reelsmith {

/// The exit statuses of `reelsmith`.
enum class ExitCode : uint8_t { Done = 0, Failed = 1, BadInput = 2, Unfinished = 75 };

/// A fault in what the user supplied. The message names the cause and is shown as it is.
class BadInput : public std::runtime_error {
public:
    template <typename... Args>
    explicit BadInput(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace reelsmith
