#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Applies an ATen image operator, which wants [N,C,H,W], to [...,H,W,C]. Both ways are views.
template <typename Operator>
Tensor applyAsNchw(const Tensor& x, const Operator& apply) {
    const Tensor images = apply(x.flatten(0, -4).permute({0, 3, 1, 2}));
    return images.permute({0, 2, 3, 1}).unflatten(0, x.sizes().slice(0, x.dim() - 3));
}

}  // namespace reelsmith
