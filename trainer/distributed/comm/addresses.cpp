#include "trainer/distributed/comm/addresses.h"

#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>
#include <vector>

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressList resolve(const std::string& host, uint16_t port) {
    const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found);
        code != 0)
        throw BadInput("cannot find {}, where the ranks meet: {}", host, gai_strerror(code));
    return {found, ::freeaddrinfo};
}

std::string numeric(const sockaddr* address, socklen_t length) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
}

struct OwnAddress {
    std::string interface;
    std::string address;
    bool isCandidate;  ///< IPv4, on a link to other machines that is up
};

std::vector<OwnAddress> ownAddresses() {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot list this machine's addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
    std::vector<OwnAddress> all;
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
        const int family = each->ifa_addr == nullptr ? AF_UNSPEC : each->ifa_addr->sa_family;
        if (family != AF_INET && family != AF_INET6) continue;
        all.push_back(
            {each->ifa_name,
             numeric(each->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6)),
             family == AF_INET && (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING});
    }
    return all;
}

}  // namespace

Route Route::find(const std::string& host, uint16_t port) {
    const AddressList found = resolve(host, port);
    std::optional<Route> route;
    for (const addrinfo* each = found.get(); each != nullptr; each = each->ai_next) {
        const int descriptor = ::socket(each->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        sockaddr_storage own{};
        auto* generic = reinterpret_cast<sockaddr*>(&own);
        socklen_t length = sizeof own;
        const bool reaches = ::connect(descriptor, each->ai_addr, each->ai_addrlen) == 0 &&
                             ::getsockname(descriptor, generic, &length) == 0;
        ::close(descriptor);
        if (!reaches) continue;
        route = {numeric(generic, length), numeric(each->ai_addr, each->ai_addrlen)};
        if (each->ai_family == AF_INET) break;  // Gloo needs all ranks to use one family
    }
    if (!route) throw BadInput("this machine has no route to {}, where the ranks meet", host);
    return *route;
}

bool isLoopback(const std::string& address) {
    return address.starts_with("127.") || address == "::1";
}

std::optional<std::string> interfaceWith(const std::string& address) {
    const std::vector<OwnAddress> all = ownAddresses();
    const auto found = std::ranges::find(all, address, &OwnAddress::address);
    return found == all.end() ? std::nullopt : std::optional(found->interface);
}

std::string listenAddress(const std::string& host, uint16_t port) {
    std::string named = Route::find(host, port).to;
    if (isLoopback(named) ? named == host : interfaceWith(named).has_value()) return named;
    std::vector<std::string> candidates;
    for (const OwnAddress& own : ownAddresses()) {
        if (own.isCandidate) candidates.push_back(own.address);
    }
    if (candidates.size() > 1) {
        throw BadInput(
            "the ranks meet on this machine, but here {} means {}, at which the other machines cannot reach "
            "it; "
            "set MASTER_ADDR to the one of its addresses that they can ({}), or to 127.0.0.1 if all ranks "
            "are here",
            host, named, fmt::join(candidates, ", "));
    }
    return candidates.empty() ? named : candidates.front();
}

int listenAt(const std::string& address, uint16_t& port) {
    const AddressList found = resolve(address, port);
    const int descriptor = ::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int yes = 1;
    ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in6 bound{};  // holds either family, whose ports are at the same place
    socklen_t length = sizeof bound;
    if (::bind(descriptor, found->ai_addr, found->ai_addrlen) != 0 || ::listen(descriptor, SOMAXCONN) != 0 ||
        ::getsockname(descriptor, reinterpret_cast<sockaddr*>(&bound), &length) != 0) {
        const int code = errno;
        ::close(descriptor);
        throw std::system_error(code, std::generic_category());
    }
    port = ntohs(bound.sin6_port);
    return descriptor;
}

}  // namespace reelsmith
