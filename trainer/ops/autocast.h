#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Mixed precision for a scope on this thread; fp32 switches it off.
class Autocast {
public:
    /// Keeping the casts of weights pays when they are used many times and do not change, as in sampling.
    enum class Casts : uint8_t { Discard, Keep };

    Autocast(at::DeviceType device, at::ScalarType precision, Casts casts = Casts::Discard);
    Autocast(const Autocast&) = delete;
    Autocast& operator=(const Autocast&) = delete;
    ~Autocast();

    static at::ScalarType current(at::DeviceType device);

private:
    at::DeviceType device_;
    at::ScalarType precisionBefore_;
    bool keptBefore_;
};

namespace ops {

/// Cast once, since autocast would make and save a copy of `x` for each product that takes it.
inline Tensor toAutocastDtype(const Tensor& x) {
    return x.to(Autocast::current(x.device().type()));
}

/// The dtype of a product with `x`: autocast's, or without it that of `x`.
inline at::ScalarType productDtype(const Tensor& x) {
    const at::ScalarType autocast = Autocast::current(x.device().type());
    return autocast == at::kFloat ? x.scalar_type() : autocast;
}

/// A transformer's residual stream is in bf16 under bf16 autocast, which halves what its norms move and
/// checkpointing saves. In fp16 it could overflow.
inline Tensor toResidualDtype(const Tensor& x) {
    return x.to(Autocast::current(x.device().type()) == at::kBFloat16 ? at::kBFloat16 : at::kFloat);
}

/// Whether an operator on `x` is to compute in fp32: `x` is in fp32, and autocast is off.
inline bool isPlainFloat(const Tensor& x) {
    return x.scalar_type() == at::kFloat && Autocast::current(x.device().type()) == at::kFloat;
}

}  // namespace ops
}  // namespace reelsmith
