#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith::flow {

/// The mean squared error of a velocity [B,f,h,w,C], without its first `cleanFrames`.
Tensor velocityLoss(const Tensor& prediction, const Tensor& target, const Batch& batch, int64_t cleanFrames);

}  // namespace reelsmith::flow
