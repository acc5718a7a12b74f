#include "trainer/optim/ema.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith {
namespace {

std::vector<Tensor> valuesOf(const NamedTensors& tensors) {
    std::vector<Tensor> values;
    for (const auto& entry : tensors) values.push_back(entry.second);
    return values;
}

}  // namespace

Ema::Ema(NamedTensors live) : live_(std::move(live)) {
    for (const auto& [name, tensor] : live_) averages_[name] = tensor.detach().clone();
}

void Ema::update(double decay) const {
    const at::NoGradGuard noGrad;
    at::_foreach_lerp_(valuesOf(averages_), valuesOf(live_), 1 - decay);
}

void Ema::swap() const {
    for (const auto& [name, tensor] : live_) {
        const Tensor held = tensor.variable_data();
        tensor.set_data(averages_.at(name));
        averages_.at(name).set_data(held);
    }
}

}  // namespace reelsmith
