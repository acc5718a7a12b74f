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

EmaOptions EmaOptions::from(const Config& config) {
    return {.decay = config.real("ema.decay"),
            .start = config.span("ema.start"),
            .offload = config.flag("parallel.offload_ema"),
            .useForEvaluation = config.flag("ema.use")};
}

Ema::Ema(NamedTensors live, bool offloads) : live_(std::move(live)) {
    if (offloads && !live_.empty() && live_.begin()->second.is_cuda()) {
        offloaded_ = std::make_unique<OffloadedEma>(live_);
        return;
    }
    for (const auto& [name, tensor] : live_) emaWeights_[name] = tensor.detach().clone();
}

void Ema::waitForUpdate() const {
    if (offloaded_) offloaded_->blockCurrentStream();
}

void Ema::update(double decay) const {
    const at::NoGradGuard noGrad;
    if (offloaded_) return offloaded_->lerp(1 - decay);
    at::_foreach_lerp_(valuesOf(emaWeights_), valuesOf(live_), 1 - decay);
}

const NamedTensors& Ema::averages() const {
    return offloaded_ ? offloaded_->values() : emaWeights_;
}

void Ema::swap() const {
    for (const auto& [name, average] : averages()) {
        const Tensor& tensor = live_.at(name);
        const Tensor current = tensor.variable_data();
        if (offloaded_) {
            const Tensor spare = current.clone();
            current.copy_(average);
            average.copy_(spare);
        } else {
            tensor.set_data(average);
            average.set_data(current);
        }
    }
}

}  // namespace reelsmith
