#include "trainer/ops/cpu/activations.h"

#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/row_math.h"

namespace reelsmith::ops::cpu {

Tensor geluTanh(const Tensor& x) {
    Tensor y = at::empty(x.sizes());
    parallelFor(x.numel(), [&](int64_t begin, int64_t end) {
        row_math::geluTanh(end - begin, x.data_ptr<float>() + begin, y.data_ptr<float>() + begin);
    });
    return y;
}

Tensor geluTanhBackward(const Tensor& grad, const Tensor& x) {
    Tensor gradInput = at::empty(x.sizes());
    parallelFor(x.numel(), [&](int64_t begin, int64_t end) {
        row_math::geluTanhBackward(end - begin, grad.data_ptr<float>() + begin, x.data_ptr<float>() + begin,
                                   gradInput.data_ptr<float>() + begin);
    });
    return gradInput;
}

Tensor geglu(const Tensor& x) {
    const int64_t width = x.size(1) / 2;
    Tensor y = at::empty({x.size(0), width});
    parallelFor(x.size(0), [&](int64_t begin, int64_t end) {
        row_math::geglu(end - begin, width, x.data_ptr<float>() + 2 * begin * width,
                        y.data_ptr<float>() + begin * width);
    });
    return y;
}

Tensor& gegluBackward(const Tensor& grad, const Tensor& x, Tensor& out) {
    const int64_t width = grad.size(1);
    parallelFor(x.size(0), [&](int64_t begin, int64_t end) {
        row_math::gegluBackward(end - begin, width, grad.data_ptr<float>() + begin * width,
                                x.data_ptr<float>() + 2 * begin * width,
                                out.data_ptr<float>() + 2 * begin * width);
    });
    return out;
}

}  // namespace reelsmith::ops::cpu
