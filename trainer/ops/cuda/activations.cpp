#include <torch/csrc/autograd/graph_task.h>

#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/cuda/launch.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops::cuda {
namespace {

Tensor activationBackward(kernels::Activation kind, const Tensor& grad, const Tensor& x,
                          const BackwardNode::SumsRecipient& recipient) {
    // The input is the largest tensor of a transformer block, and this is usually the last that reads it.
    const bool isLastUse =
        !torch::autograd::get_current_graph_task_keep_graph() && x.storage().use_count() == 1;
    Tensor gradX = isLastUse ? x : at::empty_like(x);
    const kernels::Tiling tiling = tilingOf(grad, 1, {.sumsColumns = static_cast<bool>(recipient)});
    const Tensor partials =
        recipient ? at::empty({tiling.chunks, x.size(-1)}, x.options().dtype(at::kFloat)) : Tensor();
    Launch launch;
    launch.runTiled(Kernel::activationBackward, 1,
                    kernels::ActivationPass{tiling, kind, launch.buffer(x), launch.buffer(grad),
                                            launch.buffer(gradX), launch.pointer<float>(partials)});
    if (recipient) recipient.offer(gradX, partials.sum(0));
    return gradX;
}

Tensor activate(kernels::Activation kind, const Tensor& input) {
    const Tensor x = input.contiguous();
    Shape shape = x.sizes().vec();
    if (kind == kernels::Activation::Geglu) shape.back() /= 2;
    Tensor y = at::empty(shape, x.options());
    Launch launch;
    launch.runTiled(Kernel::activationForward, 1,
                    kernels::ActivationPass{tilingOf(y, 1), kind, launch.buffer(x), launch.buffer(y)});
    if (!BackwardNode::isNeeded({x})) return y;

    const auto formula = [kind, recipient = BackwardNode::SumsRecipient(x)](
                             BackwardNode&, const Tensors& grads, const Tensors& saved) {
        return Tensors{activationBackward(kind, grads[0], saved[0], recipient)};
    };
    BackwardNode::attach("ActivationBackward", {x}, {y}, {x}, formula);
    return y;
}

}  // namespace

Tensor gelu(const Tensor& x) {
    return canFuse(Fusion::Activation, x) ? activate(kernels::Activation::Gelu, x) : reference::gelu(x);
}

Tensor geluTanh(const Tensor& x) {
    return canFuse(Fusion::Activation, x) ? activate(kernels::Activation::GeluTanh, x)
                                          : reference::geluTanh(x);
}

Tensor geglu(const Tensor& x) {
    return canFuse(Fusion::Activation, x) ? activate(kernels::Activation::Geglu, x) : reference::geglu(x);
}

}  // namespace reelsmith::ops::cuda
