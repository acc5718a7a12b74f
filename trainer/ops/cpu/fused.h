#pragma once

#include "trainer/ops/ops.h"

namespace reelsmith {

inline bool suitsFusing(const Tensor& x) {
    return ops::rematerializationPays(x);
}
enum class Centring : uint8_t { None, Mean };
inline Tensor fusedRowNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, Centring centring,
                           double eps) {
    return centring == Centring::Mean ? ops::adaLayerNorm(x, shift, scale - 1, eps)
                                      : ops::rmsNorm(x, scale, eps);
}
inline Tensor fusedTanhGelu(const Tensor& x) {
    return ops::geluTanh(x);
}
inline Tensor linearProduct(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return ops::linear(x, weight, bias);
}
inline Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, int64_t headSize) {
    return ops::attention(q, k, v, headSize);
}
inline Tensor scaledDotProductAttention(const Tensor& q, const Tensor& k, const Tensor& v,
                                        const Tensor& mask) {
    return ops::attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), q.size(3), {mask})
        .transpose(1, 2);
}

}  // namespace reelsmith
