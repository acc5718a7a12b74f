#include "trainer/ops/cuda/adamw_8bit.h"

#include "adamw8bitSource.h"
#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/cuda/cuda_kernel.h"

namespace reelsmith::ops::cuda {

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay) {
    static CudaKernel kernel(adamw8bitSource, "updateAdamW8bit");
    auto arguments = adamw8bit::makeArguments(param, grad, state, step, lr, beta1, beta2, eps, weightDecay);
    constexpr int warps = adamw8bit::threadsPerGroup / adamw8bit::warpLanes;
    kernel.launch(param.device(), (adamw8bit::blockCount(param.numel()) + warps - 1) / warps,
                  adamw8bit::threadsPerGroup, &arguments);
}

}  // namespace reelsmith::ops::cuda
