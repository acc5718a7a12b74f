#include "trainer/recipes/flow/loss.h"

namespace reelsmith::flow {

Tensor velocityLoss(const Tensor& prediction, const Tensor& target, const Batch& batch, int64_t cleanFrames) {
    const auto noised = [&](const Tensor& x) { return cleanFrames == 0 ? x : x.slice(1, cleanFrames); };
    const bool isMasked = batch.tensors.contains(lossMaskKey);
    const bool isWeighted = batch.isTraining && batch.tensors.contains(lossWeightKey);
    if (!isMasked && !isWeighted) return at::mse_loss(noised(prediction), noised(target));

    Tensor errors =
        at::mse_loss(noised(prediction), noised(target), at::Reduction::None).mean(-1);  // [B,f,h,w]
    if (isMasked) errors = errors * noised(batch.tensors.at(lossMaskKey));
    if (isWeighted) errors = errors * batch.tensors.at(lossWeightKey).view({-1, 1, 1, 1});
    return errors.mean();
}

}  // namespace reelsmith::flow
