#include "trainer/parallel/strategy.h"

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

Group chooseHolders(const Team& team, const Strategy::Options& options) {
    if (options.kind == Strategy::Kind::Ddp) return {};
    if (options.kind != Strategy::Kind::Hybrid) return team.all();
    Group holders =
        team.all().split(options.shardSize == 0 ? team.machine() : team.placement().rank / options.shardSize);
    const auto [fewest, most] = std::ranges::minmax(team.all().exchange(holders.size()));
    if (fewest != most) {
        throw BadInput(
            "hybrid needs equal sets of ranks, but one has {} and another {}; set "
            "parallel.shard_size to a number that divides {}",
            most, fewest, team.all().size());
    }
    return holders;
}

}  // namespace

Strategy::Kind Strategy::kindNamed(std::string_view name) {
    if (name == "zero2") return Kind::Zero2;
    if (name == "full") return Kind::Full;
    return name == "hybrid" ? Kind::Hybrid : Kind::Ddp;
}

Strategy::Strategy(Team& team, const Options& options)
    : team_(&team),
      options_(options),
      holders_(chooseHolders(team, options)),
      replicas_(team.all().split(holders_.rank())),
      shards_(holders_) {
    // NCCL starts on first use. That should fail early, and not have to find its memory in a full GPU.
    for (const Group* group : {&holders_, &replicas_}) group->allReduce(at::zeros({1}, options.device))();
}

void Strategy::place(ParameterSet& network, const std::function<bool(const std::string&)>& trains) {
    network.aroundLoading([team = team_](const std::function<void()>& load) {
        const auto excused = team->excuse();
        load();
    });
    const std::vector<TensorRole> tensors = rolesIn(network, trains);
    const std::vector<Keeping> keepings = options_.ruleFor(holders_.size())(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
        const Keeping& keeping = keepings[i];
        if (!keeping.isLent() && keeping.stored == at::kFloat) continue;  // as the network loads it by itself
        shards_.manage({.network = &network,
                        .holders = keeping.holders > 1 ? holders_ : Group(),
                        .device = options_.device,
                        .trains = tensors[i].trains,
                        .restsOnHost = keeping.onHost,
                        .staysForStep = tensors[i].trains && options_.kind == Kind::Zero2,
                        .isPermanent = !keeping.isLent()},
                       tensors[i], keeping);
    }
}

Portion Strategy::portion(const ParameterSet& network, const std::string& name) const {
    const Tensor& whole = network.tensor(name);
    return {isSharded() ? shards_.piece(network, name) : whole, whole.sizes().vec()};
}

Strategy::Backward Strategy::backwardFor(const std::vector<Tensor>& portions) {
    std::optional<Replicas> replicated;
    if (!isSharded() && !team_->isAlone()) replicated.emplace(portions, replicas_);
    return [this, replicated](const Tensor& loss, bool isLast) {
        if (loss.requires_grad()) {
            shards_.backward([&] {
                if (replicated) return replicated->backward(loss, isLast);
                (isSharded() ? loss / team_->placement().size : loss).backward();
            });
        }
        if (isLast) shards_.endUpdate(replicas_);
        team_->noteProgress();
    };
}

Tensor Strategy::wholeNorm(const Tensor& norm) const {
    if (!isSharded()) return norm;
    const Tensor square = norm.square();
    holders_.allReduce(square.view(1))();
    return square.sqrt();
}

void Strategy::apart(const std::function<void()>& work) {
    team_->together([&] { shards_.independently(work); });
}

}  // namespace reelsmith
