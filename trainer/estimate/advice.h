#pragma once

#include "trainer/estimate/memory/peak.h"

namespace reelsmith {

/// Estimates for the job with other settings.
struct WhatIf {
    std::function<Peak(const Config&)> peak;
    std::function<double(const Config&)> hostShare;  ///< needed, of what the host has free; 0 if unknown
    int64_t maxBlocks = 0;                           ///< that can be swapped, in any one network
    int64_t checkpointableBlocks = 0;
};

struct MemoryAdvice {
    TextList lines;
    SuggestedSettings proposal;  ///< empty if no settings make it fit
};

/// For a job whose `peak` is above `available`: the settings that lower it, each with what it saves, and a
/// few that together make it fit.
MemoryAdvice adviseOnMemory(const Job& job, const Peak& peak, int64_t available, const WhatIf& whatIf);

/// For a run on GPUs that needs too much of the machine's own memory.
std::string adviseOnHostMemory(const Config& config, int64_t needed, int64_t available);

struct DiskNeeds {
    int64_t forCheckpoints = 0;  ///< beyond what the run has, at the fullest moment
    bool onOneDisk = false;
};

/// Nothing if checkpoints and cache both fit.
TextList adviseOnDisk(const Job& job, const DryRun& dryRun, const Estimate& estimate, const DiskNeeds& needs);

}  // namespace reelsmith
