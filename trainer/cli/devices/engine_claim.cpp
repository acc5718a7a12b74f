#include "trainer/cli/devices/engine_claim.h"

#include <fcntl.h>

#include "trainer/cli/doctor/driver.h"

namespace reelsmith {

EngineClaim::EngineClaim(const Config& config, const fs::path& folder, Log& log)
    : log_(log),
      gpus_(mayUseGpus(config) ? doctor::gpuUuids() : TextList()),
      holder_{devicesToClaim(config, gpus_), folder} {
    attempt([&] {
        const auto [claim, occupant] = DeviceClaim::take(holder_, DeviceClaim::IfBusy::Share);
        claim_ = claim;
        // Never closed: a GPU's memory comes free only when the process has gone.
        ::fcntl(claim->descriptor(), F_DUPFD_CLOEXEC, 0);
        if (occupant && !gpus_.empty() && (folder.empty() || occupant->run != folder)) {
            log_.warn(fmt::format("this run shares a GPU with {}; `reelsmith queue add` would wait for it",
                                  occupant->name()));
        }
    });
}

void EngineClaim::setRun(const fs::path& folder, std::optional<size_t> ownGpu) {
    holder_.run = folder;
    if (ownGpu && *ownGpu < gpus_.size()) holder_.devices = {gpus_[*ownGpu]};
    if (claim_) attempt([&] { claim_->update(holder_); });
}

void EngineClaim::attempt(const std::function<void()>& work) const {
    try {
        work();
    } catch (const std::exception& error) {
        if (!gpus_.empty()) log_.warn(fmt::format("the queue cannot see this run's GPUs: {}", error.what()));
    }
}

}  // namespace reelsmith
