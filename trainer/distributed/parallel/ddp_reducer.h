#pragma once

#include "trainer/distributed/comm/process_group.h"

namespace c10d {
class Reducer;
}

namespace reelsmith {

/// DistributedDataParallel's gradient averaging: replicated parameters are all-reduced in buckets during the
/// backward pass. A parameter that no rank has used gets no gradient.
class DdpReducer {
public:
    /// `parameters` must require gradients, and come roughly in the order of their use.
    DdpReducer(const std::vector<Tensor>& parameters, ProcessGroup group);

    /// As under DDP's no_sync(), nothing is sent until the last micro-batch.
    void backward(const Tensor& loss, bool isLast) const;

private:
    ProcessGroup group_;
    std::vector<Tensor> parameters_;
    /// 1 for each parameter that had a gradient on this rank when it was last handed to the reducer.
    std::shared_ptr<std::vector<int32_t>> used_;
    std::shared_ptr<c10d::Reducer> reducer_;
};

}  // namespace reelsmith
