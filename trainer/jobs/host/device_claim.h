#pragma once

#include <memory>
#include <stop_token>

#include "trainer/config/schema.h"
#include "trainer/jobs/host/host_state.h"

namespace reelsmith {

/// One of this user's runs on this host, and the identities of its devices.
struct DeviceHolder {
    TextList devices;
    fs::path run;      ///< empty until an engine has chosen its folder
    std::string task;  ///< in place of `run`, for work that trains nothing: "a render from my-run"
    int process = 0;   ///< the engine that the queue has handed the claim to

    /// The folder's name, or a phrase in its place.
    std::string name() const;
    bool operator==(const DeviceHolder&) const = default;
};

/// The current holders, those with a run folder first.
std::vector<DeviceHolder> deviceHolders();

/// The first of `holders` that has any of `devices`.
std::optional<DeviceHolder> findHolder(const std::vector<DeviceHolder>& holders, const TextList& devices);

/// Sends SIGTERM to the engine that the queue has started in `run`, if it lives.
void interruptEngineIn(const fs::path& run);

/// Tells this user's other processes that devices are in use. It is a locked file, so it lasts as long as
/// this object or any process that has inherited its descriptor, and no longer.
class DeviceClaim {
public:
    struct Attempt {
        std::shared_ptr<DeviceClaim> claim;
        std::optional<DeviceHolder> occupant;
    };
    enum class IfBusy : uint8_t { Yield, Share };

    /// Checks and claims atomically, so that of two simultaneous callers one sees the other.
    static Attempt take(const DeviceHolder& wanted, IfBusy ifBusy);
    /// As take(), but waits some seconds for a stopping engine of the same run or task to exit.
    static Attempt takeOver(const DeviceHolder& wanted, IfBusy ifBusy, const std::stop_token& stop);

    void update(const DeviceHolder& holder) const;
    int descriptor() const { return lock_.file().descriptor(); }

private:
    DeviceClaim();
    void write(const DeviceHolder& holder) const;

    FileLock lock_;
};

}  // namespace reelsmith
