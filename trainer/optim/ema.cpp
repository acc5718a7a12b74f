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

Ema::Ema(NamedTensors live, bool onHost) : live_(std::move(live)), onHost_(onHost) {
    for (const auto& [name, tensor] : live_)
        averages_[name] = tensor.detach().to(onHost ? at::kCPU : tensor.device(), tensor.scalar_type(),
                                             /*non_blocking=*/false, /*copy=*/true);
}

void Ema::update(double decay) const {
    const at::NoGradGuard noGrad;
    if (!onHost_) return at::_foreach_lerp_(valuesOf(averages_), valuesOf(live_), 1 - decay);
    for (const auto& [name, tensor] : live_) averages_.at(name).lerp_(tensor.cpu(), 1 - decay);
}

void Ema::swap() const {
    for (const auto& [name, tensor] : live_) {
        const Tensor& average = averages_.at(name);
        const Tensor held = tensor.variable_data();
        if (onHost_) {
            const Tensor spare = held.clone();
            held.copy_(average);
            average.copy_(spare);
        } else {
            tensor.set_data(average);
            average.set_data(held);
        }
    }
}

}  // namespace reelsmith
