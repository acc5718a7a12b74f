#pragma once

#include <deque>
#include <set>

#include "trainer/distributed/parallel/shard_unit.h"

namespace reelsmith {

/// Provides parameters that are sharded, offloaded or quantized, as FSDP does. A block's are all-gathered
/// when it first reads one, while the next block's are prefetched, and freed when it ends. The backward pass
/// does the same, and reduce-scatters each block's gradients as it leaves the block.
///
/// In training all ranks must run the same blocks in the same order. In runIndependently() they need not.
class ShardManager final : public ParameterProvider {
public:
    /// `shardGroup` is that of every unit that is sharded.
    explicit ShardManager(ProcessGroup shardGroup) : shardGroup_(std::move(shardGroup)) {}

    /// Takes over a parameter of `options.network` before it is loaded. A block has one unit for its frozen
    /// parameters and one for its trained ones, and all of a unit must be given the same options.
    void manage(const ShardUnit::Options& options, const ParamInfo& tensor, const StoragePolicy& policy);
    const Tensor& shard(const ParameterSet& network, const std::string& name) const;

    /// Runs a backward pass, and adds its gradients, summed over the shard group, to those of the shards.
    void backward(const std::function<void()>& pass);
    /// After an update's last backward(): all-reduces the shards' gradients over `replicaGroup`, and reshards
    /// everything.
    void endUpdate(const ProcessGroup& replicaGroup);

    /// For work without gradients that differs between ranks, such as previews and encoding. Before each
    /// gather the ranks exchange which units they need, and a rank that is done keeps serving the others.
    void runIndependently(const std::function<void()>& work);

private:
    enum class Phase : uint8_t { Forward, Backward, Independent };

    Tensor load(int unit, const std::string& name, const Shape& shape,
                const std::function<Tensor()>& read) override;
    void unload(int unit) override { units_[unit].unload(); }
    void unshard(int unit, bool inBlock) override;
    void reshard(const std::vector<int>& units) override;
    void preBackward(const std::vector<int>& units) override;

    void startGather(int unit);
    /// One round of that exchange. Returns false if no rank needed a unit. If any rank cannot pack its
    /// shards, those that needed one throw.
    bool negotiateGather(int needed);
    void reduceGradients(ShardUnit& unit);
    void enter(Phase phase);
    void reshardAll(bool includeKept);

    static constexpr int none = -1;

    ProcessGroup shardGroup_;
    std::deque<ShardUnit> units_;
    std::map<std::pair<const ParameterSet*, std::string>, int> unitOf_;
    std::map<std::tuple<const ParameterSet*, std::string, bool>, int> unitOfBlock_;  // and whether it trains
    std::set<int> pinned_;  // read outside any block, so it is unknown when they can be freed
    Phase phase_ = Phase::Forward;
    std::map<std::pair<Phase, int>, int> nextUnit_;  // the unit that followed each one in the last pass
    int lastUnit_ = none;
    int prefetched_ = none;
    std::vector<int> inBackward_;
    ProcessGroup::Work reduction_;
};

}  // namespace reelsmith
