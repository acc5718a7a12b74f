#include "trainer/estimate/memory_fit.h"

namespace reelsmith {
namespace {

using enum MemoryPlan::Checkpointing;

/// Speed is bought only with this share of the memory. The rest is for what the estimate cannot see, such as
/// cuDNN's workspaces.
constexpr double usableShare = 0.9;

/// Each try at a number of checkpointed blocks is a dry run, so the search ends within an eighth of them.
constexpr int64_t checkpointingSteps = 8;

class PlanSearch {
public:
    PlanSearch(const Job& job, int64_t available, const WhatIf& whatIf)
        : job_(&job),
          whatIf_(&whatIf),
          available_(available),
          leanest_(MemoryPlan::from(job.config, job.compute.device)) {
        // No plan lowers a peak that encoding sets, so that one is not held against any.
        limit_ = std::max(static_cast<int64_t>(usableShare * static_cast<double>(available)),
                          peakOf(leanest_).withoutSlack);
    }

    // A swapped block is copied while another runs, so swapping comes before repeating attention.
    MemoryPlan find() const {
        if (peakOf(leanest_).bytes > available_) return leanest_;
        MemoryPlan plan = leanest_;
        if (MemoryPlan::choosesCheckpointing(job_->config)) {
            plan.checkpointing = Selective;
            if (!fits(plan) || !whatIf_->fitsHost(withLeastSwapping(plan).appliedTo(job_->config)))
                plan = leanest_;
        }
        plan = withLeastSwapping(plan);
        const bool swapsByChoice = MemoryPlan::choosesResidentBlocks(job_->config) && plan.residentBlocks > 0;
        return MemoryPlan::choosesCheckpointing(job_->config) && !swapsByChoice ? withLeastRecomputing(plan)
                                                                                : plan;
    }

private:
    Peak peakOf(const MemoryPlan& plan) const { return whatIf_->peak(plan.appliedTo(job_->config)); }

    bool fits(const MemoryPlan& plan) const {
        const Peak peak = peakOf(plan);
        return peak.bytes <= available_ && peak.withoutSlack <= limit_;
    }

    /// Moves `count` from `fitting` toward `tooFar`, to within `precision` of where the plan stops fitting.
    MemoryPlan bisect(MemoryPlan plan, int64_t MemoryPlan::* count, int64_t fitting, int64_t tooFar,
                      int64_t precision) const {
        for (MemoryPlan next = plan; std::abs(tooFar - fitting) > precision;) {
            next.*count = std::midpoint(fitting, tooFar);
            const bool isFitting = fits(next);
            (isFitting ? fitting : tooFar) = next.*count;
            if (isFitting) plan = next;
        }
        return plan;
    }

    MemoryPlan withLeastSwapping(const MemoryPlan& plan) const {
        if (!MemoryPlan::choosesResidentBlocks(job_->config)) return plan;
        if (const MemoryPlan resident{plan.checkpointing, plan.checkpointedBlocks, 0}; fits(resident))
            return resident;
        return bisect(plan, &MemoryPlan::residentBlocks, plan.residentBlocks, whatIf_->maxBlocks, 1);
    }

    MemoryPlan withLeastRecomputing(const MemoryPlan& plan) const {
        if (const MemoryPlan none{None, 0, plan.residentBlocks}; fits(none)) return none;
        const int64_t blocks = whatIf_->checkpointableBlocks;
        return bisect(plan, &MemoryPlan::checkpointedBlocks, blocks, 0,
                      (blocks + checkpointingSteps - 1) / checkpointingSteps);
    }

    const Job* job_;
    const WhatIf* whatIf_;
    int64_t available_;
    MemoryPlan leanest_;
    int64_t limit_ = 0;
};

}  // namespace

MemoryPlan fitMemoryPlan(const Job& job, int64_t available, const WhatIf& whatIf) {
    return PlanSearch(job, available, whatIf).find();
}

}  // namespace reelsmith
