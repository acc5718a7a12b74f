#pragma once

#include <map>
#include <set>

#include "trainer/distributed/storage/storage_policy.h"
#include "trainer/estimate/dry_run/allocation_trace.h"

namespace reelsmith {

/// A lender for the stage, which moves nothing. It notes in the scene when ShardManager would have each block
/// whole, so that one rehearsal serves for every way of keeping the weights.
class ShardTracer final : public ParameterProvider {
public:
    /// Before `parameters` is loaded. `network` is its index, and `tensors` are all that it has.
    void watch(ParameterSet& parameters, int network, const std::vector<ParamInfo>& tensors);
    /// At the end of a backward pass or a scene.
    void reshardAll();

private:
    Tensor load(int unit, const std::string& name, const Shape& shape,
                const std::function<Tensor()>& read) override;
    void unload(int unit) override;
    void unshard(int unit, bool inBlock) override;
    void reshard(const std::vector<int>& units) override;
    void preBackward(const std::vector<int>& units) override;

    std::vector<ParameterIndex> units_;                              // the first tensor of each
    std::map<std::pair<int, std::string>, ParameterIndex> tensors_;  // by unit and name
    std::map<int, size_t> unsharded_;                                     // their blocks in the scene
    std::set<int> pinned_;
    std::vector<int> inBackward_;
};

}  // namespace reelsmith
