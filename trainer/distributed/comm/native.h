#pragma once

// The c10d objects behind Store and ProcessGroup. Their headers are slow to compile, so only this layer sees
// them.

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/distributed/comm/process_group.h"

namespace reelsmith {

/// c10d's own timeout, which must never expire: only the watchdog can tell a long wait from a fault.
inline constexpr std::chrono::milliseconds noTimeLimit = std::chrono::days(20);

struct Store::Native {
    c10::intrusive_ptr<c10d::Store> store;
    uint16_t port = 0;
};

using Backend = c10::intrusive_ptr<c10d::Backend>;

struct ProcessGroup::Native {
    Store store;
    std::string address;
    Watchdog* watchdog;
    Backend gloo;
    Backend nccl;  // made when first needed
    int splits = 0;

    const Backend& backendFor(Device device);
};

/// Returns once all ranks have connected. It listens on `address`, or else on GLOO_SOCKET_IFNAME.
Backend makeGloo(const Store& store, int rank, int size, const std::string& address);
Backend makeNccl(const Store& store, int rank, int size);

}  // namespace reelsmith
