#include "trainer/ops/autocast.h"
#include "trainer/ops/cuda/backward_node.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/reference.h"
#include "trainer/ops/weight_copies.h"

namespace reelsmith::ops::cuda {
namespace {

/// An fp32 `weight` as cuDNN takes it: in autocast's dtype, with channels last. Left to autocast and cuDNN,
/// it would be copied twice each way.
Tensor asFilter(const Tensor& weight) {
    const at::ScalarType dtype = Autocast::current(weight.device().type());
    if (dtype == at::kFloat || weight.scalar_type() != at::kFloat || weight.size(1) == 1) return weight;
    Tensor filter = castWeight(weight, dtype, at::MemoryFormat::ChannelsLast).detach();
    if (BackwardNode::isNeeded({weight})) {
        BackwardNode::attach(
            "FilterBackward", {weight}, {filter}, {},
            [](BackwardNode&, const Tensors& grads, const Tensors&) {
                return Tensors{
                    at::empty(grads[0].sizes(), grads[0].options().dtype(at::kFloat)).copy_(grads[0])};
            })
            .takesAnyLayout = true;
    }
    return filter;
}

}  // namespace

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups) {
    return reference::conv2d(x, asFilter(weight), bias, stride, padding, groups);
}

Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return reference::temporalConv(x, asFilter(weight.squeeze(-1)).unsqueeze(-1), bias);
}

}  // namespace reelsmith::ops::cuda
