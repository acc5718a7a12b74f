#include "trainer/parallel/shards.h"

namespace reelsmith {

void Shards::manage(const ShardUnit::Options& options, const TensorRole& tensor, const Keeping& keeping) {
    const auto [entry, isNew] =
        unitOfBlock_.try_emplace({options.network, tensor.block, tensor.trains}, std::ssize(units_));
    if (isNew) units_.emplace_back(options);
    const int unit = entry->second;
    units_[unit].enrol(tensor.name, keeping);
    unitOf_[{options.network, tensor.name}] = unit;
    options.network->entrust(tensor.name, *this, unit);
}

const Tensor& Shards::piece(const ParameterSet& network, const std::string& name) const {
    return units_[unitOf_.at({&network, name})].piece(name);
}

Tensor Shards::adopt(int unit, const std::string& name, const Tensor& value, bool /*isOperand*/) {
    return units_[unit].adopt(name, value);
}

void Shards::lend(int unit, bool inBlock) {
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

void Shards::request(int unit) {
    if (units_[unit].isWhole() || units_[unit].isArriving()) return;
    if (phase_ == Phase::Independent && units_[unit].options().holders.size() > 1) {
        takeTurn(unit);
    } else {
        units_[unit].beginGather();
    }
}

bool Shards::takeTurn(int needed) {
    const std::vector<int64_t> needs = holders_.exchange(needed);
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
    const std::string failure = std::ranges::max(holders_.exchange(ownFailure));
    if (!failure.empty() && needed == none) return true;
    if (!failure.empty())
        throw std::runtime_error(ownFailure.empty() ? "on another rank, " + failure : ownFailure);

    for (const auto& [unit, parcel] : parcels)
        unit == needed ? units_[unit].beginGather(parcel) : units_[unit].helpGather(parcel);
    return true;
}

void Shards::takeBack(const std::vector<int>& units) {
    for (const int unit : units) {
        if (!units_[unit].options().staysForStep && !pinned_.contains(unit)) units_[unit].release();
    }
}

// Autograd runs its nodes in the reverse of the order in which they were made, so when it comes to one
// block's output it has finished with every later block.
void Shards::beginBackward(const std::vector<int>& units) {
    takeBack(inBackward_);
    for (const int unit : std::exchange(inBackward_, units)) sendGradients(units_[unit]);
    for (const int unit : units) lend(unit, /*inBlock=*/true);
}

// One at a time, which bounds the memory that they take on their way.
void Shards::sendGradients(ShardUnit& unit) {
    if (!unit.hasGradients()) return;
    if (reduction_) std::exchange(reduction_, nullptr)();
    reduction_ = unit.reduceGradients();
}

void Shards::enter(Phase phase) {
    phase_ = phase;
    latest_ = none;
}

void Shards::backward(const std::function<void()>& pass) {
    enter(Phase::Backward);
    pass();
    inBackward_.clear();
    releaseAll(/*thoseThatStayToo=*/false);
    for (ShardUnit& unit : units_) sendGradients(unit);
    if (reduction_) std::exchange(reduction_, nullptr)();
    enter(Phase::Forward);
}

void Shards::endUpdate(const Group& replicas) {
    releaseAll(/*thoseThatStayToo=*/true);
    std::vector<Group::Pending> sums;
    for (ShardUnit& unit : units_) {
        if (const Tensor gradients = unit.takeGradients(); gradients.defined())
            sums.push_back(replicas.allReduce(gradients));
    }
    for (const Group::Pending& summed : sums) summed();
}

void Shards::releaseAll(bool thoseThatStayToo) {
    pinned_.clear();
    ahead_ = none;
    for (ShardUnit& unit : units_) {
        if (thoseThatStayToo || !unit.options().staysForStep) unit.release();
    }
}

void Shards::independently(const std::function<void()>& work) {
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
