#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/distributed/comm/addresses.h"

namespace reelsmith {

using Seconds = std::chrono::duration<double>;

/// A handle on a c10d key-value store, through which ranks rendezvous and send heartbeats.
class Store {
public:
    /// A HashStore, for ranks that are threads of this process.
    static Store inMemory();
    /// Listens at that numeric address alone. Port 0 takes any that is free. Throws if it is in use.
    static Store serve(const std::string& address, uint16_t port);
    /// Throws if nothing has answered by `timeout`.
    static Store connect(const std::string& host, uint16_t port, Seconds timeout);

    uint16_t port() const;
    Store under(const std::string& prefix) const;
    /// A new connection, which is not blocked while another thread waits on this one.
    Store clone() const;

    void set(const std::string& key, const std::string& value) const;
    /// Returns the value that the key then has.
    std::string setIfAbsent(const std::string& key, const std::string& value) const;
    int64_t add(const std::string& key, int64_t amount) const;
    bool has(const std::vector<std::string>& keys) const;
    std::optional<std::string> find(const std::string& key) const;
    /// Waits for keys that are not set yet.
    std::vector<std::string> get(const std::vector<std::string>& keys) const;

    struct Native;
    const Native& native() const { return *native_; }

private:
    explicit Store(Native native);

    std::shared_ptr<const Native> native_;
};

}  // namespace reelsmith
