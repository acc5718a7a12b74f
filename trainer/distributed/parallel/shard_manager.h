#pragma once

#include <deque>
#include <set>

#include "trainer/distributed/parallel/shard_unit.h"

namespace reelsmith {

/// Lends layers the tensors that rest in pieces, on the host or in fewer bits. A block's are gathered when it
/// first reads one, with the next block's already on their way, and freed when it ends. The same goes for the
/// backward pass, which sends each block's gradients off as it leaves the block.
///
/// In training all holders must run the same blocks in the same order. In independently() they need not.
class ShardManager final : public ParameterProvider {
public:
    /// `shardGroup` are those of every unit that has more than one.
    explicit ShardManager(ProcessGroup shardGroup) : shardGroup_(std::move(shardGroup)) {}

    /// Takes over a tensor of `options.network`, before it is loaded. It joins the unit of its block's other
    /// frozen or trained tensors, which must have been given the same options.
    void manage(const ShardUnit::Options& options, const ParamInfo& tensor, const StoragePolicy& policy);
    const Tensor& piece(const ParameterSet& network, const std::string& name) const;

    /// Runs a backward pass, and adds its gradients, summed over holders, to those of the pieces.
    void backward(const std::function<void()>& pass);
    /// After an update's last backward(): sums the pieces' gradients over `replicas` too, and frees all
    /// wholes.
    void endUpdate(const ProcessGroup& replicas);

    /// For work without gradients that differs between ranks, such as previews and encoding. Before each
    /// gather the holders tell each other what they need, and one that is done goes on helping until all are.
    void independently(const std::function<void()>& work);

private:
    enum class Phase : uint8_t { Forward, Backward, Independent };

    Tensor load(int unit, const std::string& name, const Shape& shape,
                const std::function<Tensor()>& read) override;
    void unload(int unit) override { units_[unit].drop(); }
    void unshard(int unit, bool inBlock) override;
    void reshard(const std::vector<int>& units) override;
    void preBackward(const std::vector<int>& units) override;

    void request(int unit);
    /// Returns false if no holder needed anything. If any cannot give its pieces, those in need throw.
    bool takeTurn(int needed);
    void sendGradients(ShardUnit& unit);
    void enter(Phase phase);
    void releaseAll(bool thoseThatStayToo);

    static constexpr int none = -1;

    ProcessGroup shardGroup_;
    std::deque<ShardUnit> units_;
    std::map<std::pair<const ParameterSet*, std::string>, int> unitOf_;
    std::map<std::tuple<const ParameterSet*, std::string, bool>, int> unitOfBlock_;  // and whether it trains
    std::set<int> pinned_;  // read outside any block, so there is no telling when they are done with
    Phase phase_ = Phase::Forward;
    std::map<std::pair<Phase, int>, int> followers_;  // what was gathered after a unit, last time
    int latest_ = none;
    int ahead_ = none;
    std::vector<int> inBackward_;
    ProcessGroup::Work reduction_;
};

}  // namespace reelsmith
