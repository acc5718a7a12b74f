// The fused AdamW kernels, LibTorch's and ours, against their CPU twins.

#include "checks.h"
#include "trainer/optim/adamw.h"

namespace reelsmith::gpu {
namespace {

/// How far twelve updates move some weights, whose count ends in a part of a block.
Tensor adamMoves(Device device, bool eightBit) {
    const Tensor start = random("start", {20 * 256 + 77}, device);
    const Tensor weights = start.clone();
    AdamW optimizer({{"weights", weights}}, {.eightBit = eightBit});
    for (int step = 0; step < 12; ++step) {
        weights.mutable_grad() = random(std::to_string(step), start.sizes(), device);
        optimizer.clipGradients(10);
        optimizer.step(1e-2, 0.1);
    }
    return weights.detach() - start;
}

}  // namespace

void checkOptimizers(Checks& checks) {
    checks.compare("AdamW", adamMoves(checks.device(), false), adamMoves(at::kCPU, false), 1e-4);
    checks.compare("8-bit AdamW", adamMoves(checks.device(), true), adamMoves(at::kCPU, true), 1e-3);
}

}  // namespace reelsmith::gpu
