#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith::flow {

/// The mean squared error of a velocity [B,f,h,w,C], without its first `cleanFrames`. The batch's masks and,
/// in training, its weights multiply each error. What is masked still counts in the mean's divisor.
Tensor velocityLoss(const Tensor& prediction, const Tensor& target, const Batch& batch, int64_t cleanFrames);

}  // namespace reelsmith::flow
