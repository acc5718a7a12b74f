#include "trainer/distributed/parallel/shard_manager.h"

namespace reelsmith {

void ShardManager::manage(const ShardUnit::Options& options, const ParamInfo& tensor,
                          const StoragePolicy& policy) {
    const auto [entry, isNew] =
        unitOfBlock_.try_emplace({options.network, tensor.block, tensor.trains}, std::ssize(units_));
    if (isNew) units_.emplace_back(options);
    const int unit = entry->second;
    units_[unit].setPolicy(tensor.name, policy);
    unitOf_[{options.network, tensor.name}] = unit;
    options.network->residency().setProvider(tensor.name, *this, unit);
}

const Tensor& ShardManager::shard(const ParameterSet& network, const std::string& name) const {
    return units_[unitOf_.at({&network, name})].shard(name);
}

Tensor ShardManager::load(int unit, const std::string& name, const Shape& /*shape*/,
                          const std::function<Tensor()>& read) {
    return units_[unit].load(name, read());
}

void ShardManager::unshard(int unit, bool inBlock) {
    if (!inBlock) pinned_.insert(unit);
    if (units_[unit].isUnsharded()) return;
    if (prefetched_ != none && prefetched_ != unit && units_[prefetched_].isGathering())
        units_[prefetched_].reshard();
    startGather(unit);
    if (lastUnit_ != none) nextUnit_[{phase_, lastUnit_}] = unit;
    lastUnit_ = unit;

    const auto next = nextUnit_.find({phase_, unit});
    const bool canPrefetch =  // a prefetch must not load another network
        next != nextUnit_.end() && units_[next->second].options().network == units_[unit].options().network;
    prefetched_ = canPrefetch ? next->second : none;
    if (canPrefetch) startGather(prefetched_);
    units_[unit].finishGather();
}

void ShardManager::startGather(int unit) {
    if (units_[unit].isUnsharded() || units_[unit].isGathering()) return;
    if (phase_ == Phase::Independent && units_[unit].options().shardGroup.size() > 1) {
        negotiateGather(unit);
    } else {
        units_[unit].beginGather();
    }
}

bool ShardManager::negotiateGather(int needed) {
    const std::vector<int64_t> needs = shardGroup_.allGatherObject(needed);
    std::set<int64_t> distinct(needs.begin(), needs.end());
    distinct.erase(none);
    if (distinct.empty()) return false;

    // A rank that skipped a gather would pair its next collective with it, so all agree first.
    std::map<int64_t, ShardUnit::GatherBuffers> buffersByUnit;
    std::string ownFailure;
    try {
        for (const int64_t unit : distinct) buffersByUnit[unit] = units_.at(unit).pack();
    } catch (const std::exception& error) {
        ownFailure = messageOf(error);
    }
    const std::string failure = std::ranges::max(shardGroup_.allGatherObject(ownFailure));
    if (!failure.empty() && needed == none) return true;
    if (!failure.empty())
        throw std::runtime_error(ownFailure.empty() ? "on another rank, " + failure : ownFailure);

    for (const auto& [unit, buffers] : buffersByUnit)
        unit == needed ? units_[unit].beginGather(buffers) : units_[unit].joinGather(buffers);
    return true;
}

void ShardManager::reshard(const std::vector<int>& units) {
    for (const int unit : units) {
        if (!units_[unit].options().keepUntilUpdate && !pinned_.contains(unit)) units_[unit].reshard();
    }
}

// Autograd runs nodes in reverse order of creation, so at one block's output it has finished every later
// block.
void ShardManager::preBackward(const std::vector<int>& units) {
    reshard(inBackward_);
    for (const int unit : std::exchange(inBackward_, units)) reduceGradients(units_[unit]);
    for (const int unit : units) unshard(unit, /*inBlock=*/true);
}

// Only one reduction is in flight, which bounds its memory.
void ShardManager::reduceGradients(ShardUnit& unit) {
    if (!unit.hasGradients()) return;
    if (reduction_.wait) std::exchange(reduction_, {}).wait();
    reduction_ = unit.reduceGradients();
}

void ShardManager::enter(Phase phase) {
    phase_ = phase;
    lastUnit_ = none;
}

void ShardManager::backward(const std::function<void()>& pass) {
    enter(Phase::Backward);
    pass();
    inBackward_.clear();
    reshardAll(/*includeKept=*/false);
    for (ShardUnit& unit : units_) reduceGradients(unit);
    if (reduction_.wait) std::exchange(reduction_, {}).wait();
    enter(Phase::Forward);
}

void ShardManager::endUpdate(const ProcessGroup& replicaGroup) {
    reshardAll(/*includeKept=*/true);
    std::vector<ProcessGroup::Work> sums;
    for (ShardUnit& unit : units_) {
        if (const Tensor gradients = unit.takeGradients(); gradients.defined())
            sums.push_back(replicaGroup.allReduce(gradients));
    }
    for (const ProcessGroup::Work& summed : sums) summed.wait();
}

void ShardManager::reshardAll(bool includeKept) {
    pinned_.clear();
    prefetched_ = none;
    for (ShardUnit& unit : units_) {
        if (includeKept || !unit.options().keepUntilUpdate) unit.reshard();
    }
}

void ShardManager::runIndependently(const std::function<void()>& work) {
    // Between micro-batches, the units that ZeRO-2 keeps are unsharded on all ranks alike.
    const bool isWithinStep = std::ranges::any_of(
        units_, [](const ShardUnit& unit) { return unit.options().keepUntilUpdate && unit.isUnsharded(); });
    const auto finish = [&] {
        reshardAll(/*includeKept=*/!isWithinStep);  // so that all ranks continue from the same state
        while (negotiateGather(none)) {
        }
        enter(Phase::Forward);
    };
    enter(Phase::Independent);
    try {
        work();
    } catch (...) {
        finish();
        throw;
    }
    finish();
}

}  // namespace reelsmith
