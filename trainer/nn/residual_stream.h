#pragma once

#include "trainer/nn/deferred.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

/// A transformer block's hidden states. A branch is added only when they are next read, so that a norm can do
/// it in the same pass over memory:
///
///     x.add(attn_(norm1_(x)), gate);
///     return x.finish(proj_, activation(fc_(norm2_(x))));
class ResidualStream {
public:
    explicit ResidualStream(Tensor x) : pending_{std::move(x)} {}

    /// x += branch × gate
    void add(Tensor branch, Tensor gate = {});
    const Tensor& value();
    /// For a product. `weights` must stay callable as long as the result does.
    DeferredTensor normalized(std::function<ops::NormWeights()> weights);

    /// The value with `layer(input)` added, for a checkpointBlock() to return as it is. When the block is
    /// recomputed, nothing reads that, so the product is skipped.
    Tensor finish(const std::function<Tensor(const Tensor&)>& layer, const DeferredTensor& input,
                  const Tensor& gate = {});

private:
    ops::Residual pending_;
};

}  // namespace reelsmith
