#pragma once

#include "app/pages/ship/checkpoint_list.h"
#include "app/pages/ship/tries.h"
#include "trainer/jobs/host/device_claim.h"

class QWidget;

namespace reelsmith {

bool mayRenderOnGpu(const SelectedCheckpoint& checkpoint, const Try& request);

/// Claims the GPU that `request` renders on, against the queue and Start. The result is empty for the CPU, or
/// where claims cannot be made. It may block, so it is not for the GUI thread.
DeviceClaim::Attempt claimForRender(const SelectedCheckpoint& checkpoint, const Try& request,
                                    const TextList& gpus, DeviceClaim::IfBusy ifBusy,
                                    const std::stop_token& stop);

/// Asks what to do about a GPU that `occupant` has, and returns at once. Cancel calls neither function.
void askAboutBusyGpu(QWidget* parent, const DeviceHolder& occupant, const std::function<void()>& useCpu,
                     const std::function<void()>& share);

}  // namespace reelsmith
