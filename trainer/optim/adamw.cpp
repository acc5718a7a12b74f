#include "trainer/optim/adamw.h"

#include "trainer/ops/ops.h"
#include "trainer/optim/adamw_8bit.h"

namespace reelsmith {
namespace {

NamedTensors emptyAdamState(const AdamWOptions& options, const Optimizer::Member& member) {
    const Tensor& tensor = member.parameter;
    if (options.quantizes(c10::multiply_integers(member.shape))) return adamw8bit::emptyState(tensor);
    return {{"exp_avg", at::zeros_like(tensor)},
            {"exp_avg_sq", at::zeros_like(tensor)},
            {"step", at::zeros({}, tensor.options())}};
}

}  // namespace

AdamWOptions AdamWOptions::from(const Config& config) {
    return {.beta1 = config.real("optimizer.beta1"),
            .beta2 = config.real("optimizer.beta2"),
            .epsilon = config.real("optimizer.epsilon"),
            .eightBit = config.text("optimizer.kind") == "adamw8bit"};
}

int64_t AdamWOptions::stateBytes(int64_t elements) const {
    return quantizes(elements) ? 2 * (elements + 4 * adamw8bit::blockCount(elements)) : 8 * elements;
}

AdamW::AdamW(const std::vector<Member>& members, const AdamWOptions& options)
    : Optimizer(members, std::bind_front(emptyAdamState, options)), options_(options) {}

void AdamW::update(double learningRate, double weightDecay, const Tensor& gradScale,
                   const WeightCopies& copies) {
    for (const auto& [groupOptions, slots] : slotsToUpdate()) {
        const double rate = learningRate * groupOptions.lrRatio;
        const double decay = groupOptions.useWeightDecay ? weightDecay : 0;
        SlotList plain;
        SlotList quantized;
        for (const Slot* slot : slots)
            (options_.quantizes(c10::multiply_integers(slot->shape)) ? quantized : plain).push_back(slot);

        if (!plain.empty()) {
            ops::AdamWTensors tensors{parametersOf(plain), gradientsOf(plain), stateOf(plain, "exp_avg"),
                                      stateOf(plain, "exp_avg_sq"), stateOf(plain, "step")};
            for (const Tensor& parameter : tensors.params) tensors.copies.push_back(copies.find(parameter));
            ops::adamW(tensors, gradScale, rate, options_.beta1, options_.beta2, options_.epsilon, decay);
        }
        if (gradScale.defined() && !quantized.empty()) at::_foreach_mul_(gradientsOf(quantized), gradScale);
        for (const Slot* slot : quantized)
            adamw8bit::update(slot->parameter, slot->state, options_, rate, decay);
    }
}

Shape AdamW::fullShape(const Slot& slot, const std::string& key) const {
    return key.starts_with("absmax") ? Shape{adamw8bit::blockCount(c10::multiply_integers(slot.shape))}
                                     : Optimizer::fullShape(slot, key);
}

}  // namespace reelsmith
