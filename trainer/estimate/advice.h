#pragma once

#include "trainer/estimate/peak.h"

namespace reelsmith {

/// The peak with other settings.
using PeakWith = std::function<Peak(const Config& config)>;

/// For a job whose `peak` is above `available`: the settings that lower it, each with what it saves, and a
/// few that together make it fit.
TextList adviseOnMemory(const Job& job, const Peak& peak, int64_t available, const PeakWith& peakWith);

/// For a run on GPUs that needs too much of the machine's own memory.
std::string adviseOnHostMemory(int64_t needed, int64_t available);

struct DiskNeeds {
    int64_t forCheckpoints = 0;  ///< beyond what the run has, at the fullest moment
    bool onOneDisk = false;
};

/// Nothing if checkpoints and cache both fit.
TextList adviseOnDisk(const Job& job, const Rehearsal& rehearsal, const Estimate& estimate,
                      const DiskNeeds& needs);

}  // namespace reelsmith
