#pragma once

// Layers that the CPU computes in a pass or two over memory, keeping only their input for the backward pass.

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Whether the functions below can take `x`. A rehearsal for the CPU takes them too, and so counts their
/// memory.
bool suitsFusing(const Tensor& x);

struct FusedNorm {
    int64_t groups = 1;
    double eps = 1e-5;
    bool silu = false;
    double dropout = 0;       ///< after the SiLU
    std::vector<Seed> seeds;  ///< for dropout: one for each sample, which is one or more of the N in a row
};

/// A group norm of x [N,P,C], with statistics over P.
Tensor fusedGroupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, const FusedNorm& options);

enum class Centring : uint8_t { None, Mean };

/// Each row of x [B,...,C] over its root mean square, times `scale`, plus `shift`. Those have C numbers, or C
/// for each of the B; `shift` may be undefined.
Tensor fusedRowNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, Centring centring, double eps);

/// GELU in its tanh form.
Tensor fusedTanhGelu(const Tensor& x);

/// [...,2H] -> [...,H]: the first half times the GELU of the second. Nothing else may keep `x`: the last
/// backward pass writes its gradient over it.
Tensor fusedGeglu(const Tensor& x);

}  // namespace reelsmith
