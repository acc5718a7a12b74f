#include "trainer/distributed/parallel/strategy.h"

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

ProcessGroup makeShardGroup(const DistributedContext& dist, const ParallelStrategy::Options& options) {
    if (options.kind == ParallelStrategy::Kind::Ddp) return {};
    if (options.kind != ParallelStrategy::Kind::Hybrid) return dist.worldGroup();
    ProcessGroup shardGroup = dist.worldGroup().split(
        options.shardSize == 0 ? dist.nodeLeaderRank() : dist.world().rank / options.shardSize);
    const auto [fewest, most] = std::ranges::minmax(dist.worldGroup().allGatherObject(shardGroup.size()));
    if (fewest != most) {
        throw BadInput(
            "hybrid needs equal sets of ranks, but one has {} and another {}; set "
            "parallel.shard_size to a number that divides {}",
            most, fewest, dist.worldGroup().size());
    }
    return shardGroup;
}

}  // namespace

ParallelStrategy::Kind ParallelStrategy::parseKind(std::string_view name) {
    if (name == "zero2") return Kind::Zero2;
    if (name == "full") return Kind::Full;
    return name == "hybrid" ? Kind::Hybrid : Kind::Ddp;
}

ParallelStrategy::ParallelStrategy(DistributedContext& dist, const Options& options)
    : dist_(&dist),
      options_(options),
      shardGroup_(makeShardGroup(dist, options)),
      replicaGroup_(dist.worldGroup().split(shardGroup_.rank())),
      shardManager_(shardGroup_) {
    // NCCL initializes on first use. Do that now, so that it fails early and allocates before the GPU is
    // full.
    for (const ProcessGroup* group : {&shardGroup_, &replicaGroup_})
        group->allReduce(at::zeros({1}, options.device)).wait();
}

void ParallelStrategy::wrap(ParameterSet& network, const std::function<bool(const std::string&)>& trains,
                            NetworkUse use) {
    network.residency().setLoadWrapper([dist = dist_](const std::function<void()>& load) {
        const auto noTimeout = dist->suspendTimeout();
        load();
    });
    const std::vector<ParamInfo> tensors = paramInfos(network, trains, use);
    const std::vector<StoragePolicy> policies = options_.ruleFor(shardGroup_.size())(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
        const StoragePolicy& policy = policies[i];
        if (!policy.needsUnshard() && policy.storageDtype == at::kFloat)
            continue;  // the network loads it as usual
        shardManager_.manage({.network = &network,
                              .shardGroup = policy.shardCount > 1 ? shardGroup_ : ProcessGroup(),
                              .device = options_.device,
                              .trains = tensors[i].trains,
                              .offloaded = policy.onHost,
                              .keepUntilUpdate = tensors[i].trains && options_.kind == Kind::Zero2,
                              .alwaysUnsharded = !policy.needsUnshard()},
                             tensors[i], policy);
    }
}

LocalShard ParallelStrategy::localShard(const ParameterSet& network, const std::string& name) const {
    const Tensor& full = network.tensor(name);
    return {isSharded() ? shardManager_.shard(network, name) : full, full.sizes().vec()};
}

ParallelStrategy::Backward ParallelStrategy::makeBackward(const std::vector<Tensor>& shards) {
    std::optional<DdpReducer> ddp;
    if (!isSharded() && !dist_->isSingleRank()) ddp.emplace(shards, replicaGroup_);
    return [this, ddp](const Tensor& loss, bool isLast) {
        if (loss.requires_grad()) {
            shardManager_.backward([&] {
                if (ddp) return ddp->backward(loss, isLast);
                (isSharded() ? loss / dist_->world().size : loss).backward();
            });
        }
        if (isLast) shardManager_.endUpdate(replicaGroup_);
        dist_->reportProgress();
    };
}

Tensor ParallelStrategy::globalGradNorm(const Tensor& norm) const {
    if (!isSharded()) return norm;
    const Tensor square = norm.square();
    shardGroup_.allReduce(square.view(1)).wait();
    return square.sqrt();
}

void ParallelStrategy::runIndependently(const std::function<void()>& work) {
    dist_->runOnAllRanks([&] { shardManager_.runIndependently(work); });
}

}  // namespace reelsmith
