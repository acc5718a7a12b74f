#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/launch.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {

static_assert(sizeof(kernels::AdamWUpdate) <= 4096);

void adamW(at::TensorList params, at::TensorList grads, at::TensorList expAvgs, at::TensorList expAvgSqs,
           at::TensorList steps, at::TensorList copies, const Tensor& gradScale, double lr, double beta1,
           double beta2, double eps, double weightDecay) {
    const auto areContiguous = [](at::TensorList tensors) {
        return std::ranges::all_of(tensors, [](const Tensor& tensor) { return tensor.is_contiguous(); });
    };
    if (!canFuse(Fusion::AdamW, params.front()) ||
        !std::ranges::all_of(std::array{params, grads, expAvgs, expAvgSqs}, areContiguous)) {
        return reference::adamW(params, grads, expAvgs, expAvgSqs, steps, copies, gradScale, lr, beta1, beta2,
                                eps, weightDecay);
    }
    at::_foreach_add_(steps, 1);
    for (size_t next = 0; next < params.size();) {
        Launch launch;
        kernels::AdamWUpdate update{.gradScale = launch.pointer<float>(gradScale),
                                    .lr = static_cast<float>(lr),
                                    .oneMinusBeta1 = static_cast<float>(1 - beta1),
                                    .oneMinusBeta2 = static_cast<float>(1 - beta2),
                                    .eps = static_cast<float>(eps),
                                    .decayFactor = static_cast<float>(1 - lr * weightDecay)};
        const auto readAndWritten = [&](const Tensor& tensor) {
            launch.touches(tensor);
            return launch.pointer<float>(tensor);
        };
        int64_t blocks = 0;
        for (; next < params.size() && update.tensorCount < kernels::maxAdamWTensors; ++next) {
            const Tensor& copy = copies[next];
            const bool isChannelsLast = copy.defined() && !copy.is_contiguous();
            update.tensors[update.tensorCount++] = {
                .param = readAndWritten(params[next]),
                .grad = launch.pointer<float>(grads[next]),
                .expAvg = readAndWritten(expAvgs[next]),
                .expAvgSq = readAndWritten(expAvgSqs[next]),
                .step = launch.pointer<float>(steps[next]),
                .copy = launch.buffer(copy),
                .count = params[next].numel(),
                .firstBlock = static_cast<int>(blocks),
                .channels = static_cast<int>(isChannelsLast ? copy.size(1) : 1),
                .taps = static_cast<int>(isChannelsLast ? copy.size(2) * copy.size(3) : 1)};
            blocks += std::max<int64_t>(ceilDiv(params[next].numel(), kernels::adamWBlockElements), 1);
        }
        launch.run(Kernel::updateAdamW, blocks, kernels::usualThreads, &update);
    }
}

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay) {
    if (!canFuse(Fusion::AdamW8bit, param))
        return reference::adamW8bit(param, grad, state, step, lr, beta1, beta2, eps, weightDecay);
    const auto arguments =
        adamw8bit::makeArguments(param, grad, state, step, lr, beta1, beta2, eps, weightDecay);
    Launch launch;
    for (const Tensor& tensor : {grad, param, param}) launch.touches(tensor);
    for (int readsAndWrites = 0; readsAndWrites < 2; ++readsAndWrites) {
        for (const Tensor& tensor : state) launch.touches(tensor);
    }
    launch.run(
        Kernel::updateAdamW8bit,
        ceilDiv(adamw8bit::blockCount(param.numel()), adamw8bit::threadsPerGroup / kernels::lanesPerWarp),
        adamw8bit::threadsPerGroup, &arguments);
}

}  // namespace reelsmith::ops::cuda
