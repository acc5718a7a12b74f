#pragma once

#include <map>
#include <set>

#include "trainer/distributed/storage/storage_policy.h"
#include "trainer/estimate/dry_run/allocation_trace.h"

namespace reelsmith {

/// A ParameterProvider for fake tensors, which reads and moves nothing. It marks in the trace when
/// ShardManager would have each block unsharded, so that one dry run serves for every StoragePolicy.
class ShardTracer final : public ParameterProvider {
public:
    /// Before `parameters` is loaded. `network` is its index, and `tensors` are all that it has.
    void watch(ParameterSet& parameters, int network, const std::vector<ParamInfo>& tensors);
    /// At the end of a backward pass or a trace.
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
    std::map<int, size_t> unsharded_;                                // by unit: its allocation in the trace
    std::set<int> pinned_;
    std::vector<int> inBackward_;
};

}  // namespace reelsmith
