#pragma once

#include "trainer/config/check_report.h"
#include "trainer/estimate/rehearsal.h"

namespace reelsmith {

/// A job as it would be with `config`, which may differ from its own.
struct Variant {
    const Job& job;
    const Config& config;
    const Rehearsal& rehearsal;
    bool overflowsCache = false;  ///< so that the encoders are needed throughout

    /// The ranks that share one copy of what trains.
    int64_t holders() const;
};

struct Peak {
    int64_t bytes = 0;
    std::vector<Estimate::Part> parts;
    std::string during;
};

/// Replays the rehearsal's scenes in the order of a run, among the tensors that last. The result is for one
/// GPU, or for all the ranks on the CPU together. `programBytes` is what a process holds before any tensor.
Peak findPeak(const Variant& run, int64_t programBytes);

/// What a run could take now, of a GPU's memory or of the machine's; 0 if that is unknown.
int64_t availableBytes(Device device);

}  // namespace reelsmith
