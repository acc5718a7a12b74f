#pragma once

#include "trainer/distributed/context.h"
#include "trainer/distributed/parallel/ddp_reducer.h"
#include "trainer/distributed/parallel/shard_manager.h"

namespace reelsmith {

/// DDP, ZeRO-2, FSDP or hybrid sharding: how a rank stores parameters and reduces gradients.
class ParallelStrategy {
public:
    enum class Kind : uint8_t { Ddp, Zero2, Full, Hybrid };
    static Kind parseKind(std::string_view name);

    struct Options {
        Kind kind = Kind::Ddp;
        int shardSize = 0;  ///< the size of a shard group under Hybrid; 0 is the ranks of a node
        FrozenStorage frozen;
        Device device = at::kCPU;
        at::ScalarType precision = at::kFloat;

        /// `shardCount` is the size of the shard group.
        StorageRule ruleFor(int shardCount) const {
            return {frozen, precision, shardCount, kind == Kind::Zero2 ? 1 : shardCount};
        }
    };

    /// Throws BadInput, on all ranks, if they cannot be divided evenly.
    ParallelStrategy(DistributedContext& dist, const Options& options);
    ParallelStrategy(const ParallelStrategy&) = delete;
    ParallelStrategy& operator=(const ParallelStrategy&) = delete;
    ~ParallelStrategy() = default;

    DistributedContext& dist() const { return *dist_; }
    /// The ranks that together hold one copy of the parameters. Only this rank, if nothing is sharded.
    const ProcessGroup& shardGroup() const { return shardGroup_; }
    bool isSharded() const { return shardGroup_.size() > 1; }

    /// Like fully_shard(): call it for each network before that is loaded. This object must outlive the
    /// network's use. It matters on one GPU too, for block swapping and for frozen weights in fewer bits:
    /// to unshard those is to upload or widen them.
    void wrap(ParameterSet& network, const std::function<bool(const std::string&)>& trains,
              NetworkUse use = NetworkUse::Model);
    /// The part of a loaded parameter that this rank's optimizer updates.
    LocalShard localShard(const ParameterSet& network, const std::string& name) const;

    /// Accumulates a micro-batch's gradients. After the last, the local shards have the mean over ranks.
    using Backward = std::function<void(const Tensor& loss, bool isLast)>;
    /// `shards` are what the update trains, roughly in the order of use. They must require gradients.
    Backward makeBackward(const std::vector<Tensor>& shards);
    /// The norm of the full gradient, from that of this rank's shards.
    Tensor globalGradNorm(const Tensor& norm) const;

    /// As DistributedContext::runOnAllRanks(), for work without gradients that may use the networks
    /// differently on each rank.
    void runIndependently(const std::function<void()>& work);

private:
    DistributedContext* dist_;
    Options options_;
    ProcessGroup shardGroup_;
    ProcessGroup replicaGroup_;
    ShardManager shardManager_;
};

}  // namespace reelsmith
