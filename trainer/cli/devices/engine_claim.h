#pragma once

#include "trainer/base/log.h"
#include "trainer/jobs/host/device_choice.h"
#include "trainer/jobs/host/device_claim.h"

namespace reelsmith {

/// Keeps the queue and the studio off the devices of `reelsmith train`. It never blocks that command: a busy
/// GPU or a failed claim is at most a warning.
class EngineClaim {
public:
    /// `folder` is empty if it has yet to be chosen.
    EngineClaim(const Config& config, const fs::path& folder, Log& log);

    /// Records the run's folder. A process that is one rank of several releases all GPUs but `ownGpu`.
    void setRun(const fs::path& folder, std::optional<size_t> ownGpu);

private:
    void attempt(const std::function<void()>& work) const;

    Log& log_;
    TextList gpus_;
    DeviceHolder holder_;
    std::shared_ptr<DeviceClaim> claim_;
};

}  // namespace reelsmith
