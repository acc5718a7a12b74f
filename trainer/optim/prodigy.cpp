#include "trainer/optim/prodigy.h"

#include <cmath>

namespace reelsmith {
namespace {

NamedTensors emptyProdigyState(const Optimizer::Member& member) {
    const Tensor& tensor = member.parameter;
    return {{"exp_avg", at::zeros_like(tensor)},
            {"exp_avg_sq", at::zeros_like(tensor)},
            {"s", at::zeros_like(tensor)},
            {"p0", tensor.detach().clone()}};
}

void writeCopies(const Tensors& parameters, const WeightCopies& copies) {
    Tensors targets;
    Tensors sources;
    for (const Tensor& parameter : parameters) {
        const Tensor copy = copies.find(parameter);
        if (!copy.defined()) continue;
        targets.push_back(copy);
        sources.push_back(parameter.view(copy.sizes()));
    }
    if (!targets.empty()) at::_foreach_copy_(targets, sources);
}

}  // namespace

ProdigyOptions ProdigyOptions::from(const Config& config) {
    return {.beta1 = config.real("optimizer.beta1"),
            .beta2 = config.real("optimizer.beta2"),
            .epsilon = config.real("optimizer.epsilon"),
            .d0 = config.real("optimizer.d0"),
            .dCoef = config.real("optimizer.d_coef"),
            .safeguardWarmup = config.flag("optimizer.safeguard_warmup"),
            .biasCorrection = config.flag("optimizer.bias_correction")};
}

Prodigy::Prodigy(const std::vector<Member>& members, const ProdigyOptions& options,
                 SumOverShards sumOverShards)
    : Optimizer(members, emptyProdigyState), options_(options), sumOverShards_(std::move(sumOverShards)) {
    for (const Member& member : members) {
        if (distances_.contains(member.network)) continue;
        const auto scalar = [&](double value) { return at::full({}, value, member.parameter.options()); };
        distances_[member.network] = {.d = scalar(options.d0), .numerator = scalar(0), .updates = scalar(0)};
    }
}

NamedTensors Prodigy::adaptedRates(double learningRate) const {
    NamedTensors rates;
    for (const auto& [network, chunks] : chunksToUpdate()) {
        const Tensor rate = rateOf(distances_.at(network), learningRate);
        if (distances_.size() > 1) rates["lr_" + network] = rate;
        Tensor& largest = rates["lr"];
        largest = largest.defined() ? largest.maximum(rate) : rate;
    }
    return rates;
}

NamedTensors Prodigy::state() const {
    NamedTensors tensors = Optimizer::state();
    for (const auto& [network, distance] : distances_) {
        tensors[network + ".d"] = distance.d;
        tensors[network + ".d_numerator"] = distance.numerator;
        tensors[network + ".k"] = distance.updates;
    }
    return tensors;
}

void Prodigy::update(double learningRate, double weightDecay, const Tensor& gradScale,
                     const WeightCopies& copies) {
    for (const auto& [network, chunks] : chunksToUpdate()) {
        const Distance& distance = distances_.at(network);
        const Tensor rate = rateOf(distance, learningRate);
        const Tensor sums = distance.d.new_zeros({2});
        for (const SlotList& chunk : chunks) {
            if (gradScale.defined()) at::_foreach_mul_(gradientsOf(chunk), gradScale);
            sums.add_(accumulate(chunk, distance.d, rate));
        }
        if (sumOverShards_) sumOverShards_(sums);

        const Tensor hasMoved = sums[1] > 0;  // until a gradient is not zero, nothing counts as an update
        distance.numerator.mul_(std::sqrt(options_.beta2)).addcmul_(distance.d / options_.d0 * rate, sums[0]);
        distance.d.clamp_min_(at::where(hasMoved, options_.dCoef * distance.numerator / sums[1], distance.d));
        distance.updates.add_(hasMoved);

        for (const SlotList& chunk : chunks) {
            descend(chunk, distance.d, rate * hasMoved, weightDecay);
            writeCopies(parametersOf(chunk), copies);
        }
    }
}

std::map<std::string, std::vector<Optimizer::SlotList>> Prodigy::chunksToUpdate() const {
    std::map<std::string, std::vector<SlotList>> chunks;
    for (const auto& group : slotsToUpdate()) {
        std::map<std::string, SlotList> byNetwork;
        for (const Slot* slot : group.second) byNetwork[slot->network].push_back(slot);
        for (const auto& [network, slots] : byNetwork)
            std::ranges::move(inChunks(slots), std::back_inserter(chunks[network]));
    }
    return chunks;
}

Tensor Prodigy::rateOf(const Distance& distance, double learningRate) const {
    if (!options_.biasCorrection) return distance.d * learningRate;
    const auto correction = [&](double beta) { return -((distance.updates + 1) * std::log(beta)).expm1(); };
    return distance.d * learningRate * correction(options_.beta2).sqrt() / correction(options_.beta1);
}

// A group at r times the rate is Prodigy on its weights over r, whose gradients are r times as large. So its
// norm counts r times, and its inner product once.
Tensor Prodigy::accumulate(const SlotList& chunk, const Tensor& d, const Tensor& rate) const {
    const Tensors gradients = gradientsOf(chunk);
    Tensors products = at::_foreach_sub(stateOf(chunk, "p0"), parametersOf(chunk));
    at::_foreach_mul_(products, gradients);
    for (Tensor& product : products) product = product.flatten();

    const Tensors expAvgSqs = stateOf(chunk, "exp_avg_sq");
    at::_foreach_mul_(gradients, d);
    at::_foreach_lerp_(stateOf(chunk, "exp_avg"), gradients, 1 - options_.beta1);
    at::_foreach_mul_(expAvgSqs, options_.beta2);
    at::_foreach_addcmul_(expAvgSqs, gradients, gradients, 1 - options_.beta2);

    const Tensors weightedSums = stateOf(chunk, "s");
    at::_foreach_mul_(gradients, (options_.safeguardWarmup ? d : rate) / options_.d0);
    at::_foreach_mul_(weightedSums, std::sqrt(options_.beta2));
    at::_foreach_add_(weightedSums, gradients);
    const Tensor norm = at::stack(at::_foreach_norm(weightedSums, 1)).sum();
    return at::stack({at::cat(products).sum(), norm * chunk.front()->groupOptions.lrRatio});
}

void Prodigy::descend(const SlotList& chunk, const Tensor& d, const Tensor& rate, double weightDecay) const {
    const ParamGroupOptions& group = chunk.front()->groupOptions;
    const Tensors parameters = parametersOf(chunk);
    const Tensors denominators = at::_foreach_sqrt(stateOf(chunk, "exp_avg_sq"));
    at::_foreach_add_(denominators, d * options_.epsilon);
    const Tensors steps = at::_foreach_div(stateOf(chunk, "exp_avg"), denominators);
    if (group.useWeightDecay && weightDecay > 0) at::_foreach_add_(steps, parameters, weightDecay);
    at::_foreach_mul_(steps, rate * group.lrRatio);
    at::_foreach_sub_(parameters, steps);
}

}  // namespace reelsmith
