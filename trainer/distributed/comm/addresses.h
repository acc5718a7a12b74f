#pragma once

// Which of this machine's addresses the ranks use. Addresses are numeric, and nothing here sends anything.

#include <cstdint>
#include <optional>
#include <string>

namespace reelsmith {

inline constexpr const char* loopback = "127.0.0.1";

bool isLoopback(const std::string& address);

/// The two ends of the route from this machine to a host.
struct Route {
    std::string from;
    std::string to;

    static Route find(const std::string& host, uint16_t port);
};

/// The name of the interface that has `address`, if this machine has it.
std::optional<std::string> interfaceWith(const std::string& address);

/// The address to listen on, on the machine that others call `host`. That is what `host` resolves to here,
/// unless it is loopback, as /etc/hosts often has it, or a router's. Then it is the machine's only address,
/// and BadInput is thrown if there are several.
std::string listenAddress(const std::string& host, uint16_t port);

/// A socket that listens at `address` alone. Port 0 becomes any that is free. Throws std::system_error.
int listenAt(const std::string& address, uint16_t& port);

}  // namespace reelsmith
