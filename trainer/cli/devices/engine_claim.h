#pragma once

#include "trainer/base/log.h"
#include "trainer/jobs/host/device_choice.h"
#include "trainer/jobs/host/device_claim.h"

namespace reelsmith {

/// Keeps the queue and the studio off the devices of `reelsmith train`. It never stands in that command's
/// way: a GPU that is busy, or a claim that cannot be made, gets a warning at most.
class EngineClaim {
public:
    /// `folder` is empty if it has yet to be chosen.
    EngineClaim(const Config& config, const fs::path& folder, Log& log);

    /// Names the run. A process that is one rank of several gives back all GPUs but `ownGpu`.
    void settle(const fs::path& folder, std::optional<size_t> ownGpu);

private:
    void attempt(const std::function<void()>& work) const;

    Log& log_;
    TextList gpus_;
    DeviceHolder holder_;
    std::shared_ptr<DeviceClaim> claim_;
};

}  // namespace reelsmith
