// The fused AdamW kernels, LibTorch's and ours, against their CPU twins; and the offloaded average.

#include "checks.h"
#include "trainer/optim/adamw.h"
#include "trainer/optim/ema.h"

namespace reelsmith::gpu {
namespace {

/// How far twelve updates move some weights, whose count ends in a part of a block.
Tensor adamMoves(Device device, bool eightBit) {
    const Tensor start = random("start", {20 * 256 + 77}, device);
    const Tensor weights = start.clone();
    AdamW optimizer({{"weights", weights}}, {.eightBit = eightBit});
    for (int step = 0; step < 12; ++step) {
        weights.mutable_grad() = random(std::to_string(step), start.sizes(), device);
        optimizer.clipGradNorm(10);
        optimizer.step(1e-2, 0.1);
    }
    return weights.detach() - start;
}

/// The average of weights that change again at once, while the GPU is far behind the host. The large tensor
/// fills a bucket, so that it takes a while to be read.
Tensor averageOf(Device device, bool offloads) {
    constexpr int64_t large = OffloadedEma::bucketElements;
    const NamedTensors weights{{"a", random("a", {large}, device)},
                               {"b", random("b", {3, 7}, device)},
                               {"c", random("c", {5}, device)}};
    const Ema average(weights, offloads);
    occupy(device);
    for (int step = 0; step < 4; ++step) {
        average.waitForUpdate();
        for (const auto& entry : weights) entry.second.mul_(-2);
        average.update(0.9);
    }
    std::vector<Tensor> parts;
    for (const auto& entry : average.averages()) parts.push_back(entry.second.flatten().cpu());
    return at::cat(parts);
}

}  // namespace

void checkOptimizers(Checks& checks) {
    checks.compare("AdamW", adamMoves(checks.device(), false), adamMoves(at::kCPU, false), 1e-4);
    checks.compare("8-bit AdamW", adamMoves(checks.device(), true), adamMoves(at::kCPU, true), 1e-3);
    checks.compare("the moving average, offloaded", averageOf(checks.device(), true),
                   averageOf(at::kCPU, false), 1e-5);
}

}  // namespace reelsmith::gpu
