#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/launch.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {
namespace {

/// `operands` are those of patchLoss(). It writes `sums`, or given `gradLoss` the prediction's gradient.
void runPatchLoss(const Tensors& operands, const Tensor& sums, const Tensor& gradLoss,
                  const Tensor& gradPrediction) {
    const Tensor& patches = operands[1];
    const Tensor& tokens = operands[2];
    Launch launch;
    const kernels::PatchLossPass pass{
        .patches = launch.pointer<uint8_t>(patches),
        .tokens = reinterpret_cast<const long long*>(launch.pointer<int64_t>(tokens)),
        .prediction = launch.buffer(operands[0]),
        .eps = launch.pointer<float>(operands[3]),
        .sums = launch.pointer<float>(sums),
        .gradLoss = launch.pointer<float>(gradLoss),
        .gradPrediction = launch.buffer(gradPrediction),
        .count = tokens.numel(),
        .tokensPerClip = static_cast<int>(tokens.size(1)),
        .patchesPerClip = static_cast<int>(patches.size(1)),
        .pixels = static_cast<int>(patches.size(3))};
    launch.run(Kernel::patchLoss, ceilDiv(pass.count, kernels::usualThreads / kernels::lanesPerWarp),
               kernels::usualThreads, &pass);
}

}  // namespace

std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps) {
    if (!canFuse(Fusion::PatchLoss, prediction) || patches.size(3) % kernels::packSize != 0 ||
        patches.storage_offset() % kernels::packSize != 0)
        return reference::patchLoss(prediction, patches, tokens, eps);
    TORCH_CHECK(
        prediction.sizes() == at::IntArrayRef({patches.size(0), tokens.size(1), 3, patches.size(3)}) &&
            eps.numel() == 3,
        "a prediction of ", prediction.sizes(), " is given for ", tokens.sizes(), " of ", patches.sizes());
    const Tensors operands{prediction.transpose(2, 3).contiguous(), patches.contiguous(), tokens.contiguous(),
                           eps.contiguous()};
    const Tensor sums = at::empty({tokens.numel(), 2}, eps.options());
    runPatchLoss(operands, sums, {}, {});
    const Tensor loss = sums.select(1, 0).sum();
    if (BackwardNode::isNeeded({operands[0]})) {
        BackwardNode::attach("PatchLossBackward", {operands[0]}, {loss}, operands,
                             [](BackwardNode&, const Tensors& grads, const Tensors& saved) {
                                 const Tensor gradPrediction = at::empty_like(saved[0]);
                                 runPatchLoss(saved, {}, grads[0], gradPrediction);
                                 return Tensors{gradPrediction};
                             });
    }
    return {loss, sums.select(1, 1).sum()};
}

}  // namespace reelsmith::ops::cuda
