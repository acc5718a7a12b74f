#include "trainer/optim/adamw_8bit.h"

#include "trainer/ops/ops.h"

namespace reelsmith::adamw8bit {

// The codes are those of zero, so that a shard's padding stays zero beside an absmax from a checkpoint. The
// step stays on the host, which computes the bias corrections.
NamedTensors emptyState(const Tensor& parameter) {
    const auto codes = [&](bool isSigned) {
        return at::full(parameter.sizes(), nearestCode(codebook(isSigned), 0),
                        parameter.options().dtype(at::kByte));
    };
    const auto absmax = [&] { return at::zeros({blockCount(parameter.numel())}, parameter.options()); };
    return {{"state1", codes(true)},
            {"state2", codes(false)},
            {"absmax1", absmax()},
            {"absmax2", absmax()},
            {"step", at::zeros({}, at::kLong)}};
}

std::vector<Tensor> moments(const NamedTensors& state) {
    return {state.at("state1"), state.at("state2"), state.at("absmax1"), state.at("absmax2")};
}

void update(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options, double lr,
            double weightDecay) {
    parameter.mutable_grad() = parameter.grad().contiguous();
    ops::adamW8bit(parameter, parameter.grad(), moments(state), ++*state.at("step").data_ptr<int64_t>(), lr,
                   options.beta1, options.beta2, options.epsilon, weightDecay);
}

}  // namespace reelsmith::adamw8bit
