#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>

namespace reelsmith {

/// The exit statuses of `reelsmith`.
enum class ExitCode : uint8_t { Done = 0, Failed = 1, BadInput = 2, Unfinished = 75 };

/// An error in the user's input. The message names the cause and is shown unchanged.
class BadInput : public std::runtime_error {
public:
    template <typename... Args>
    explicit BadInput(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace reelsmith
