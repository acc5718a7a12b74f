#include "trainer/nn/residual_stream.h"

#include "trainer/weights/forward_context.h"

namespace reelsmith {

void ResidualStream::add(Tensor branch, Tensor gate) {
    pending_ = {value(), std::move(branch), std::move(gate)};
}

const Tensor& ResidualStream::value() {
    if (pending_.branch.defined())
        pending_ = {ops::gatedResidual(pending_.x, pending_.branch, pending_.gate)};
    return pending_.x;
}

DeferredTensor ResidualStream::normalized(std::function<ops::NormWeights()> weights) {
    if (ops::rematerializationPays(pending_.x)) {
        return DeferredTensor([x = value(), weights = std::move(weights)] {
            return std::get<1>(ops::residualNorm({x}, weights()));
        });
    }
    auto [sum, norm] = ops::residualNorm(pending_, weights());
    pending_ = {std::move(sum)};
    return DeferredTensor(std::move(norm));
}

Tensor ResidualStream::finish(const std::function<Tensor(const Tensor&)>& layer, const DeferredTensor& input,
                              const Tensor& gate) {
    const Tensor x = value();
    ForwardContext::State last = ForwardContext::current();
    // A gate's gradient reads the branch.
    last.needsValues = !last.endsRecomputation || requiresGrad(gate);
    const Tensor branch = input.consume([&](const Tensor& values) {
        const ForwardContext context(last);
        return layer(values);
    });
    const ForwardContext context(last);
    return ops::gatedResidual(x, branch, gate);
}

}  // namespace reelsmith
