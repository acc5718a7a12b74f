#include "trainer/parallel/store.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <unistd.h>

#include "trainer/base/errors.h"
#include "trainer/parallel/native.h"

namespace reelsmith {
namespace {

/// TCPStore by itself listens on every interface, so it is handed this socket instead.
int listenOnLoopback(uint16_t& port) {
    const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int yes = 1;
    ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    if (::bind(descriptor, generic, length) != 0 || ::listen(descriptor, SOMAXCONN) != 0 ||
        ::getsockname(descriptor, generic, &length) != 0) {
        const int code = errno;
        ::close(descriptor);
        throw std::system_error(code, std::generic_category());
    }
    port = ntohs(address.sin_port);
    return descriptor;
}

std::string numeric(const sockaddr* address, socklen_t length) {
    std::array<char, NI_MAXHOST> text{};
    ::getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
}

std::string firstLine(const std::exception& error) {
    const std::string text = error.what();
    return text.substr(0, text.find('\n'));
}

}  // namespace

Store::Store(Native native) : native_(std::make_shared<Native>(std::move(native))) {
    native_->store->setTimeout(endless);
}

Store Store::inMemory() {
    return Store({c10::make_intrusive<c10d::HashStore>()});
}

Store Store::serve(uint16_t port, bool loopbackOnly) try {
    c10d::TCPStoreOptions options{.port = port, .isServer = true, .waitWorkers = false};
    if (loopbackOnly) options.masterListenFd = listenOnLoopback(options.port);
    const auto store = c10::make_intrusive<c10d::TCPStore>(loopback, options);
    return Store({store, store->getPort()});
} catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot listen for the other ranks on port {} ({}); set MASTER_PORT "
                    "to a free one",
                    port, firstLine(error)));
}

Store Store::connect(const std::string& host, uint16_t port, Seconds timeout) try {
    const c10d::TCPStoreOptions options{
        .port = port, .waitWorkers = false, .timeout = std::chrono::ceil<std::chrono::milliseconds>(timeout)};
    return Store({c10::make_intrusive<c10d::TCPStore>(host, options), port});
} catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot reach the other ranks at {}:{} ({}); check MASTER_ADDR and MASTER_PORT", host,
                    port, firstLine(error)));
}

uint16_t Store::port() const {
    return native_->port;
}

Store Store::under(const std::string& prefix) const {
    return Store({c10::make_intrusive<c10d::PrefixStore>(prefix, native_->store), port()});
}

Store Store::anotherConnection() const {
    return Store({native_->store->clone(), port()});
}

void Store::set(const std::string& key, const std::string& value) const {
    native_->store->set(key, std::vector<uint8_t>(value.begin(), value.end()));
}

std::string Store::setIfAbsent(const std::string& key, const std::string& value) const {
    const auto stored = native_->store->compareSet(key, std::vector<uint8_t>(),
                                                   std::vector<uint8_t>(value.begin(), value.end()));
    return {stored.begin(), stored.end()};
}

int64_t Store::add(const std::string& key, int64_t amount) const {
    return native_->store->add(key, amount);
}

bool Store::has(const std::vector<std::string>& keys) const {
    return native_->store->check(keys);
}

std::optional<std::string> Store::find(const std::string& key) const {
    return has({key}) ? std::optional(get({key}).front()) : std::nullopt;
}

std::vector<std::string> Store::get(const std::vector<std::string>& keys) const {
    std::vector<std::string> values;
    for (const auto& bytes : native_->store->multiGet(keys)) values.emplace_back(bytes.begin(), bytes.end());
    return values;
}

Route Route::find(const std::string& host, uint16_t port) {
    const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found);
        code != 0)
        throw BadInput("cannot find {}, where the ranks meet: {}", host, gai_strerror(code));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);

    std::optional<Route> route;
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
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

}  // namespace reelsmith
