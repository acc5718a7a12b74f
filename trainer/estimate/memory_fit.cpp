#include "trainer/estimate/memory_fit.h"

#include "trainer/ops/ceil_div.h"

namespace reelsmith {
namespace {

using enum MemoryPlan::Checkpointing;

/// Speed is bought only with this share of the memory. The rest is for what the estimate cannot see, such as
/// cuDNN's workspaces, and on the host for other programs: pinned blocks cannot be paged out.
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
        // A preview can be asked for at any time, and weights cannot be moved for it then.
        if (MemoryPlan::choosesResidentBlocks(job.config) && !hasPreviews()) {
            peakConfig_ = job.config.with("preview.every", Span{1});
            if (peakOf(leanest_).bytes > available) peakConfig_ = job.config;
        }
        // No plan lowers a peak that encoding sets, so that one is not held against any.
        limit_ = std::max(static_cast<int64_t>(usableShare * static_cast<double>(available)),
                          peakOf(leanest_).withoutSlack);
    }

    MemoryPlan find() const {
        if (peakOf(leanest_).bytes > available_) return leanest_;
        if (!MemoryPlan::choosesCheckpointing(job_->config)) return withLeastSwapping(leanest_);
        const MemoryPlan plan = selectiveOrFull();
        const bool swapsByChoice = MemoryPlan::choosesResidentBlocks(job_->config) && plan.residentBlocks > 0;
        return swapsByChoice ? plan : withLeastRecomputing(plan);
    }

private:
    Peak peakOf(const MemoryPlan& plan) const { return whatIf_->peak(plan.appliedTo(peakConfig_)); }
    double hostShareOf(const MemoryPlan& plan) const {
        return whatIf_->hostShare(plan.appliedTo(job_->config));
    }
    bool hasPreviews() const { return job_->config.span("preview.every").amount > 0; }

    bool fits(const MemoryPlan& plan) const {
        const Peak peak = peakOf(plan);
        return peak.bytes <= available_ && peak.withoutSlack <= limit_;
    }

    /// A swapped block is copied while another runs, so swapping comes before repeating attention, unless it
    /// would fill the host.
    MemoryPlan selectiveOrFull() const {
        MemoryPlan selective = leanest_;
        selective.checkpointing = Selective;
        if (!fits(selective)) return withLeastSwapping(leanest_);
        selective = withLeastSwapping(selective);
        const double share = hostShareOf(selective);
        if (share <= usableShare) return selective;
        const MemoryPlan full = withLeastSwapping(leanest_);
        return hostShareOf(full) < share ? full : selective;
    }

    /// `plan` fits. Moves its `count` from `fitting` toward `tooFar`, as far as it still does.
    MemoryPlan moved(MemoryPlan plan, int64_t MemoryPlan::* count, int64_t fitting, int64_t tooFar,
                     int64_t precision = 1) const {
        const auto with = [&](int64_t value) {
            MemoryPlan changed = plan;
            changed.*count = value;
            return changed;
        };
        const int64_t best =
            furthestFitting(fitting, tooFar, [&](int64_t value) { return fits(with(value)); }, precision);
        return best == fitting ? plan : with(best);
    }

    MemoryPlan withMostResident(const MemoryPlan& plan, int64_t MemoryPlan::* count) const {
        MemoryPlan resident = plan;
        resident.*count = 0;
        return fits(resident) ? resident : moved(plan, count, plan.*count, whatIf_->maxBlocks);
    }

    MemoryPlan withLeastSwapping(MemoryPlan plan) const {
        if (MemoryPlan::choosesResidentBlocks(job_->config))
            plan = withMostResident(plan, &MemoryPlan::residentBlocks);
        // Without regular previews their prompts are not cached, so the text encoder may run beside the
        // model.
        if (MemoryPlan::choosesResidentEncoderBlocks(job_->config) && hasPreviews())
            plan = withMostResident(plan, &MemoryPlan::residentEncoderBlocks);
        return plan;
    }

    MemoryPlan withLeastRecomputing(const MemoryPlan& plan) const {
        MemoryPlan none = plan;
        none.checkpointing = None;
        const int64_t blocks = whatIf_->checkpointableBlocks;
        return fits(none) ? none
                          : moved(plan, &MemoryPlan::checkpointedBlocks, blocks, 0,
                                  ops::ceilDiv(blocks, checkpointingSteps));
    }

    const Job* job_;
    const WhatIf* whatIf_;
    int64_t available_;
    MemoryPlan leanest_;
    Config peakConfig_ = job_->config;  ///< with previews, if room is left for them
    int64_t limit_ = 0;
};

}  // namespace

int64_t furthestFitting(int64_t fitting, int64_t tooFar, const std::function<bool(int64_t)>& fits,
                        int64_t precision) {
    while (std::abs(tooFar - fitting) > std::max<int64_t>(precision, 1)) {
        const int64_t middle = std::midpoint(fitting, tooFar);
        (fits(middle) ? fitting : tooFar) = middle;
    }
    return fitting;
}

MemoryPlan fitMemoryPlan(const Job& job, int64_t available, const WhatIf& whatIf) {
    return PlanSearch(job, available, whatIf).find();
}

}  // namespace reelsmith
