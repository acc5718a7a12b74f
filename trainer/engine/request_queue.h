#pragma once

#include "trainer/engine/run_context.h"
#include "trainer/run/control/requests.h"

namespace reelsmith {

/// The requests to pause, continue, save, sample or stop, as all ranks agree on them.
class RequestQueue {
public:
    explicit RequestQueue(const RunContext& run) : run_(&run) {}

    /// The oldest, on all ranks, though only rank 0 has its file. A signal to any rank is a stop.
    std::optional<RequestFile> next() const;
    void acknowledge(const RequestFile& request);

private:
    const RunContext* run_;
    std::set<fs::path> acknowledged_;  // in case a request's file cannot be removed
};

}  // namespace reelsmith
