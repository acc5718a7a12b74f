#pragma once

#include "trainer/distributed/context.h"
#include "trainer/distributed/parallel/ddp_reducer.h"
#include "trainer/distributed/parallel/shard_manager.h"

namespace reelsmith {

/// How one rank holds its networks, and how its gradients meet those of the others.
class ParallelStrategy {
public:
    enum class Kind : uint8_t { Ddp, Zero2, Full, Hybrid };
    static Kind parseKind(std::string_view name);

    struct Options {
        Kind kind = Kind::Ddp;
        int shardSize = 0;  ///< the ranks that share a copy under Hybrid; 0 is those of a machine
        FrozenStorage frozen;
        Device device = at::kCPU;
        at::ScalarType precision = at::kFloat;

        /// With this many ranks sharing one copy of what trains.
        StorageRule ruleFor(int shardGroup) const {
            return {frozen, precision, shardGroup, kind == Kind::Zero2 ? 1 : shardGroup};
        }
    };

    /// Throws BadInput, on all ranks, if they cannot be divided evenly.
    ParallelStrategy(DistributedContext& dist, const Options& options);
    ParallelStrategy(const ParallelStrategy&) = delete;
    ParallelStrategy& operator=(const ParallelStrategy&) = delete;
    ~ParallelStrategy() = default;

    DistributedContext& dist() const { return *dist_; }
    /// The ranks that have the pieces of one copy of what trains. Just this one, if nothing is sharded.
    const ProcessGroup& shardGroup() const { return shardGroup_; }
    bool isSharded() const { return shardGroup_.size() > 1; }

    /// For each network, before it is loaded. This must outlive its use.
    void wrap(ParameterSet& network, const std::function<bool(const std::string&)>& trains);
    /// What this rank optimizes of a loaded tensor.
    LocalShard localShard(const ParameterSet& network, const std::string& name) const;

    /// Adds a batch's gradients to an update's. After the last, the portions have the mean over ranks.
    using Backward = std::function<void(const Tensor& loss, bool isLast)>;
    /// `shards` are what the update trains, roughly in the order of use. They must require gradients.
    Backward makeBackward(const std::vector<Tensor>& shards);
    /// The norm of the whole gradient, from that of this rank's portions.
    Tensor globalGradNorm(const Tensor& norm) const;

    /// As DistributedContext::runOnAllRanks(), for work without gradients that may use the networks
    /// differently on each rank.
    void runIndependently(const std::function<void()>& work);

private:
    DistributedContext* dist_;
    Options options_;
    ProcessGroup shardGroup_;
    ProcessGroup replicas_;
    ShardManager shards_;
};

}  // namespace reelsmith
