#include "trainer/recipes/flow/loss.h"

namespace reelsmith::flow {

Tensor velocityLoss(const Tensor& prediction, const Tensor& target, const Batch& /*batch*/,
                    int64_t cleanFrames) {
    return cleanFrames == 0 ? at::mse_loss(prediction, target)
                            : at::mse_loss(prediction.slice(1, cleanFrames), target.slice(1, cleanFrames));
}

}  // namespace reelsmith::flow
