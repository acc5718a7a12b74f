#pragma once

#include "trainer/cli/doctor/driver.h"
#include "trainer/estimate/estimate.h"
#include "trainer/jobs/host/device_claim.h"

namespace reelsmith {

/// The free memory of the fullest of `devices`. One that another run holds counts as empty, as a queued run
/// would find it. `gpus` are cuda:0, cuda:1 and so on, and `claimed` the identities that the run would claim.
DeviceCapacity findAvailableMemory(const std::vector<Device>& devices, const std::vector<doctor::Gpu>& gpus,
                                   const TextList& claimed, const std::vector<DeviceHolder>& holders);

/// Likewise on this machine, now.
DeviceCapacity findAvailableMemory(const Config& config, Log& log);

}  // namespace reelsmith
