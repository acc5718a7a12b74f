#include "trainer/distributed/parallel/shard_manager.h"

namespace reelsmith {

void ShardManager::manage(const ShardUnit::Options& options, const ParamInfo& tensor,
                          const StoragePolicy& policy) {
    const auto [entry, isNew] =
        unitOfBlock_.try_emplace({options.network, tensor.block, tensor.trains}, std::ssize(units_));
    if (isNew) units_.emplace_back(options);
    const int unit = entry->second;
    units_[unit].enrol(tensor.name, policy);
    unitOf_[{options.network, tensor.name}] = unit;
    options.network->residency().setProvider(tensor.name, *this, unit);
}

const Tensor& ShardManager::piece(const ParameterSet& network, const std::string& name) const {
    return units_[unitOf_.at({&network, name})].piece(name);
}

Tensor ShardManager::load(int unit, const std::string& name, const Shape& /*shape*/,
                          const std::function<Tensor()>& read) {
    return units_[unit].adopt(name, read());
}

void ShardManager::unshard(int unit, bool inBlock) {
    if (!inBlock) pinned_.insert(unit);
    if (units_[unit].isWhole()) return;
    if (ahead_ != none && ahead_ != unit && units_[ahead_].isArriving()) units_[ahead_].release();
    request(unit);
    if (latest_ != none) followers_[{phase_, latest_}] = unit;
    latest_ = unit;

    const auto follower = followers_.find({phase_, unit});
    const bool foreseen =  // but a guess must not load another network
        follower != followers_.end() &&
        units_[follower->second].options().network == units_[unit].options().network;
    ahead_ = foreseen ? follower->second : none;
    if (foreseen) request(ahead_);
    units_[unit].finishGather();
}

void ShardManager::request(int unit) {
    if (units_[unit].isWhole() || units_[unit].isArriving()) return;
    if (phase_ == Phase::Independent && units_[unit].options().shardGroup.size() > 1) {
        takeTurn(unit);
    } else {
        units_[unit].beginGather();
    }
}

bool ShardManager::takeTurn(int needed) {
    const std::vector<int64_t> needs = shardGroup_.exchange(needed);
    std::set<int64_t> distinct(needs.begin(), needs.end());
    distinct.erase(none);
    if (distinct.empty()) return false;

    // A holder that dropped out of a gather would pair its next collective with it, so they agree first.
    std::map<int64_t, ShardUnit::Parcel> parcels;
    std::string ownFailure;
    try {
        for (const int64_t unit : distinct) parcels[unit] = units_.at(unit).pack();
    } catch (const std::exception& error) {
        ownFailure = messageOf(error);
    }
    const std::string failure = std::ranges::max(shardGroup_.exchange(ownFailure));
    if (!failure.empty() && needed == none) return true;
    if (!failure.empty())
        throw std::runtime_error(ownFailure.empty() ? "on another rank, " + failure : ownFailure);

    for (const auto& [unit, parcel] : parcels)
        unit == needed ? units_[unit].beginGather(parcel) : units_[unit].helpGather(parcel);
    return true;
}

void ShardManager::reshard(const std::vector<int>& units) {
    for (const int unit : units) {
        if (!units_[unit].options().staysForStep && !pinned_.contains(unit)) units_[unit].release();
    }
}

// Autograd runs its nodes in the reverse of the order in which they were made, so when it comes to one
// block's output it has finished with every later block.
void ShardManager::preBackward(const std::vector<int>& units) {
    reshard(inBackward_);
    for (const int unit : std::exchange(inBackward_, units)) sendGradients(units_[unit]);
    for (const int unit : units) unshard(unit, /*inBlock=*/true);
}

// One at a time, which bounds the memory that they take on their way.
void ShardManager::sendGradients(ShardUnit& unit) {
    if (!unit.hasGradients()) return;
    if (reduction_) std::exchange(reduction_, nullptr)();
    reduction_ = unit.reduceGradients();
}

void ShardManager::enter(Phase phase) {
    phase_ = phase;
    latest_ = none;
}

void ShardManager::backward(const std::function<void()>& pass) {
    enter(Phase::Backward);
    pass();
    inBackward_.clear();
    releaseAll(/*thoseThatStayToo=*/false);
    for (ShardUnit& unit : units_) sendGradients(unit);
    if (reduction_) std::exchange(reduction_, nullptr)();
    enter(Phase::Forward);
}

void ShardManager::endUpdate(const ProcessGroup& replicas) {
    releaseAll(/*thoseThatStayToo=*/true);
    std::vector<ProcessGroup::Work> sums;
    for (ShardUnit& unit : units_) {
        if (const Tensor gradients = unit.takeGradients(); gradients.defined())
            sums.push_back(replicas.allReduce(gradients));
    }
    for (const ProcessGroup::Work& summed : sums) summed();
}

void ShardManager::releaseAll(bool thoseThatStayToo) {
    pinned_.clear();
    ahead_ = none;
    for (ShardUnit& unit : units_) {
        if (thoseThatStayToo || !unit.options().staysForStep) unit.release();
    }
}

void ShardManager::independently(const std::function<void()>& work) {
    // Between the batches of a step, what stays for that step is whole on all holders alike.
    const bool isWithinStep = std::ranges::any_of(
        units_, [](const ShardUnit& unit) { return unit.options().staysForStep && unit.isWhole(); });
    const auto finish = [&] {
        releaseAll(/*thoseThatStayToo=*/!isWithinStep);  // so that all holders go on from the same state
        while (takeTurn(none)) {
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
