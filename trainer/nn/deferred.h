#pragma once

// Lazy norms and activations. In `conv1_(norm1_(x))`, a Deferred<GroupNorm> returns a closure, which the
// convolution runs at once. Its output can then be freed, and computed again in the backward pass. That
// happens only where ops::rematerializationPays(), and without gradient checkpointing. Elsewhere, as on a
// GPU, read a DeferredTensor as a plain tensor.

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

/// The result of a norm or an activation, not computed yet. The rules of rematerialize() hold for `compute`.
class DeferredTensor {
public:
    explicit DeferredTensor(std::function<Tensor()> compute) : compute_(std::move(compute)) {}
    /// One that has been computed, and is kept.
    explicit DeferredTensor(Tensor value) : value_(std::move(value)) {}

    /// `use(value())`, after which the value may be freed until the backward pass.
    Tensor consume(const std::function<Tensor(const Tensor&)>& use) const {
        return compute_ ? rematerialize(compute_, use) : use(value_);
    }

    /// Followed by another cheap step, such as a cast or a reshape.
    DeferredTensor then(std::function<Tensor(const Tensor&)> step) const {
        if (!compute_) return DeferredTensor(step(value_));
        return DeferredTensor([compute = compute_, step = std::move(step)] { return step(compute()); });
    }

    /// As an ordinary tensor, which autograd saves like any other.
    Tensor value() const { return compute_ ? compute_() : value_; }

private:
    std::function<Tensor()> compute_;
    Tensor value_;  // without that
};

/// A cheap layer whose result is deferred. It takes the layer's own arguments, and must not move once called.
template <typename Layer>
class Deferred : public Layer {
public:
    using Layer::Layer;

    template <typename... Arguments>
    DeferredTensor operator()(const Arguments&... arguments) const {
        return DeferredTensor([this, arguments...] { return this->Layer::operator()(arguments...); });
    }
};

}  // namespace reelsmith
