#include "trainer/distributed/comm/store.h"

#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "trainer/base/errors.h"
#include "trainer/distributed/comm/native.h"

namespace reelsmith {
namespace {

std::string firstLine(const std::exception& error) {
    const std::string text = error.what();
    return text.substr(0, text.find('\n'));
}

}  // namespace

Store::Store(Native native) : native_(std::make_shared<Native>(std::move(native))) {
    native_->store->setTimeout(noTimeLimit);
}

Store Store::inMemory() {
    return Store({c10::make_intrusive<c10d::HashStore>()});
}

Store Store::serve(const std::string& address, uint16_t port) try {
    c10d::TCPStoreOptions options{.port = port, .isServer = true, .waitWorkers = false};
    options.masterListenFd = listenAt(address, options.port);  // by itself it would take every interface
    const auto store = c10::make_intrusive<c10d::TCPStore>(address, options);
    return Store({store, store->getPort()});
} catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot listen for the other ranks at {}:{} ({}); set MASTER_PORT to a free one", address,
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

Store Store::clone() const {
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

}  // namespace reelsmith
