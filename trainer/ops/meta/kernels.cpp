#include "trainer/ops/meta/kernels.h"

#include "trainer/ops/cpu/norms.h"

namespace reelsmith::ops::meta {

std::tuple<Tensor, Tensor> groupNorm(const Tensor& x, const Tensor& /*weight*/, const Tensor& /*bias*/,
                                     int64_t /*groups*/, double /*eps*/, bool /*silu*/, double /*p*/,
                                     at::IntArrayRef /*seeds*/) {
    return {x.new_empty(x.sizes()), x.new_empty({x.size(0), cpu::groupNormStats, x.size(2)})};
}

std::tuple<Tensor, Tensor, Tensor> groupNormBackward(const Tensor& /*grad*/, const Tensor& x,
                                                     const Tensor& /*stats*/, int64_t /*groups*/,
                                                     bool /*silu*/, double /*p*/, at::IntArrayRef /*seeds*/,
                                                     bool /*needsInputGrad*/) {
    return {x.new_empty(x.sizes()), x.new_empty({x.size(2)}), x.new_empty({x.size(2)})};
}

Tensor rowNorm(const Tensor& x, const Tensor& /*affine*/, bool /*center*/, double /*eps*/) {
    return x.new_empty(x.sizes());
}

std::tuple<Tensor, Tensor> rowNormBackward(const Tensor& /*grad*/, const Tensor& x, const Tensor& affine,
                                           bool /*center*/, double /*eps*/, bool needsAffineGrad) {
    return {x.new_empty(x.sizes()), needsAffineGrad ? affine.new_empty(affine.sizes()) : Tensor()};
}

Tensor geluTanh(const Tensor& x) {
    return x.new_empty(x.sizes());
}

Tensor geluTanhBackward(const Tensor& /*grad*/, const Tensor& x) {
    return x.new_empty(x.sizes());
}

Tensor geglu(const Tensor& x) {
    return x.new_empty({x.size(0), x.size(1) / 2});
}

Tensor& gegluBackward(const Tensor& /*grad*/, const Tensor& /*x*/, Tensor& out) {
    return out;
}

void adamW8bit(const Tensor& /*param*/, const Tensor& /*grad*/, at::TensorList /*state*/, int64_t /*step*/,
               double /*lr*/, double /*beta1*/, double /*beta2*/, double /*eps*/, double /*weightDecay*/) {}

}  // namespace reelsmith::ops::meta
