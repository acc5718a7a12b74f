#include "trainer/estimate/dry_run/shard_tracer.h"

#include "trainer/estimate/fake_tensor/fake_tensor_mode.h"

namespace reelsmith {

void ShardTracer::watch(ParameterSet& parameters, int network, const std::vector<ParamInfo>& tensors) {
    std::map<std::string, int> blocks;
    for (int index = 0; const ParamInfo& tensor : tensors) {
        const ParameterIndex parameter{network, index++};
        const auto [block, isNew] = blocks.try_emplace(tensor.block, std::ssize(units_));
        if (isNew) units_.push_back(parameter);
        tensors_[{block->second, tensor.name}] = parameter;
        parameters.residency().setProvider(tensor.name, *this, block->second);
    }
    parameters.residency().setLoadWrapper(
        withoutTracing);  // a recipe may unload an encoder, and load it again
}

Tensor ShardTracer::load(int unit, const std::string& name, const Shape& shape,
                         const std::function<Tensor()>& /*read*/) {
    Tensor value = at::empty(shape);
    traceParameter(value, tensors_.at({unit, name}));
    return value;
}

void ShardTracer::unload(int unit) {
    pinned_.erase(unit);
    reshard({unit});
}

void ShardTracer::unshard(int unit, bool inBlock) {
    if (!inBlock) pinned_.insert(unit);
    if (unsharded_.contains(unit)) return;
    if (const auto allocation = traceUnshard(units_[unit])) unsharded_[unit] = *allocation;
}

void ShardTracer::reshard(const std::vector<int>& units) {
    for (const int unit : units) {
        if (pinned_.contains(unit)) continue;
        if (const auto entry = unsharded_.extract(unit)) traceReshard(entry.mapped());
    }
}

void ShardTracer::preBackward(const std::vector<int>& units) {
    reshard(std::exchange(inBackward_, units));
    for (const int unit : units) unshard(unit, /*inBlock=*/true);
}

void ShardTracer::reshardAll() {
    for (const auto& entry : std::exchange(unsharded_, {})) traceReshard(entry.second);
    pinned_.clear();
    inBackward_.clear();
}

}  // namespace reelsmith
