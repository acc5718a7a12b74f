#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/distributed/comm/addresses.h"

namespace reelsmith {

using Seconds = std::chrono::duration<double>;

/// A handle on c10d's table of keys, through which ranks find and watch each other.
class Store {
public:
    /// For the threads of this process.
    static Store inMemory();
    /// Listens at that numeric address alone. Port 0 takes any that is free. Throws if it is in use.
    static Store serve(const std::string& address, uint16_t port);
    /// Throws if nothing has answered by `timeout`.
    static Store connect(const std::string& host, uint16_t port, Seconds timeout);

    uint16_t port() const;
    Store under(const std::string& prefix) const;
    /// One that is not held up while another thread waits on this one.
    Store anotherConnection() const;

    void set(const std::string& key, const std::string& value) const;
    /// Returns the value that the key then has.
    std::string setIfAbsent(const std::string& key, const std::string& value) const;
    int64_t add(const std::string& key, int64_t amount) const;
    bool has(const std::vector<std::string>& keys) const;
    std::optional<std::string> find(const std::string& key) const;
    /// Waits for those that are not there.
    std::vector<std::string> get(const std::vector<std::string>& keys) const;

    struct Native;
    const Native& native() const { return *native_; }

private:
    explicit Store(Native native);

    std::shared_ptr<const Native> native_;
};

}  // namespace reelsmith
