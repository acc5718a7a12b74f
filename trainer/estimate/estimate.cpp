#include "trainer/estimate/estimate.h"

#include <fmt/ranges.h>

#include "trainer/base/text/strings.h"
#include "trainer/dataset/cache/cache_settings.h"
#include "trainer/engine/device/memory.h"
#include "trainer/estimate/advice.h"
#include "trainer/estimate/duration.h"
#include "trainer/estimate/memory/host_memory.h"
#include "trainer/estimate/memory/memory_floor.h"
#include "trainer/estimate/memory_fit.h"

namespace reelsmith {
namespace {

using Facts = decltype(CheckReport::facts);

std::string ofFree(int64_t bytes, std::string_view word) {
    return bytes == 0 ? "" : fmt::format("; {} {}", formatBytes(bytes), word);
}

/// Those of a hundredth or more, largest first.
std::string describeParts(Peak peak) {
    std::ranges::sort(peak.parts, std::greater(), &Estimate::Part::bytes);
    TextList parts;
    for (const auto& [name, bytes] : peak.parts) {
        if (bytes >= peak.bytes / 100)
            parts.push_back(fmt::format("{} {}", asciiLower(name), formatBytes(bytes)));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

/// Estimates memory, disk and time, in that order.
class Estimator {
public:
    Estimator(const EstimateRequest& request, Log& log)
        : request_(&request),
          log_(&log),
          job_(&request.job),
          examples_(loadExampleSamples(job_->data.training())),
          programBytes_(residentBytes()),
          config_(job_->plannedConfig()),
          dryRun_(dryRunFor(config_)),
          cache_(cacheNeeds(*job_, dryRun_)) {
        estimate_ = {.globalBatch = job_->plan.samplesPerStep(),
                     .steps = job_->plan.totalSteps(),
                     .trainableParameters = dryRun_.trainedElements(),
                     .frozenParameters = dryRun_.frozenElements(),
                     .inUseBy = request.capacity.occupant};
        if (cache_.bytes > 0) estimate_.cacheBytes = std::min(cache_.bytes, job_->cacheOptions.maxBytes);
    }

    MemoryPlan fitMemoryPlan() {
        const int64_t available = request_->capacity.bytes;
        if (available == 0 || !MemoryPlan::isAutomatic(job_->config)) return job_->memoryPlan;
        return reelsmith::fitMemoryPlan(*job_, available, whatIf());
    }

    void estimate() {
        const MemoryPlan plan = fitMemoryPlan();
        config_ = plan.appliedTo(job_->config);
        if (MemoryPlan::isAutomatic(job_->config)) facts_.emplace_back("Memory plan", plan.describe());
        if (cache_.bytes > estimate_.cacheBytes) {
            log_->warn(
                fmt::format("the encodings take {}, more than cache.max_gb, so the rest will be encoded at "
                            "each use; raise cache.max_gb{}",
                            formatBytes(cache_.bytes),
                            job_->config.has("cache.variants") ? ", or lower cache.variants" : ""));
        }
        addMemory();
        if (!job_->compute.device.is_cpu()) addHostMemory();
        addDisk();
        addDuration();
    }

    void fill(CheckReport& report) const {
        std::erase_if(report.facts,
                      [](const auto& fact) { return fact.first == "Memory" || fact.first == "Checkpoint"; });
        report.facts.insert(report.facts.end(), facts_.begin(), facts_.end());
        report.advice = advice_;
        report.proposal = proposal_;
        report.estimate = estimate_;
        report.verdict = estimate_.availableBytes > 0 ? Verdict::Ready : Verdict::Unknown;
        if (!advice_.empty()) report.verdict = Verdict::DoesNotFit;
    }

private:
    /// Makes another dry run only for settings that no earlier one had.
    const DryRun& dryRunFor(const Config& given) {
        const Config config = MemoryPlan::from(given, job_->compute.device).appliedTo(given);
        const std::string key = dryRunKey(config);
        if (const auto known = dryRuns_.find(key); known != dryRuns_.end()) return known->second;
        const bool sharesPreviews = !dryRuns_.empty() && previewsKey(config) == previewsKey(job_->config);
        DryRun made = performDryRun(*job_, config, request_->makeRecipe, examples_,
                                    sharesPreviews ? &dryRun_ : nullptr);
        return dryRuns_[key] = std::move(made);
    }

    Scenario scenario(const Config& config) {
        return {*job_,
                config,
                dryRunFor(config),
                cache_.bytes > estimate_.cacheBytes,
                std::max<int64_t>(request_->capacity.bytes - contextBytes, 0),
                request_->capacity.expandsSegments};
    }

    Peak peakWith(const Config& config) { return findPeak(scenario(config), programBytes_); }

    /// 0 if unknown.
    int64_t availableHostBytes() const {
        if (request_->capacity.isAssumed) return 0;
        if (request_->hostBytes) return *request_->hostBytes;
        return estimate_.inUseBy.empty() ? availableBytes(at::kCPU) : HostMemory::read().totalBytes;
    }

    WhatIf whatIf() {
        const auto hostShare = [this, capacity = job_->compute.device.is_cpu() ? 0 : availableHostBytes()](
                                   const Config& config) {
            if (capacity == 0) return 0.0;
            return static_cast<double>(hostBytes(scenario(config), programBytes_)) /
                   static_cast<double>(capacity);
        };
        WhatIf whatIf{[this](const Config& config) { return peakWith(config); }, hostShare};
        whatIf.checkpointableBlocks = dryRun_.checkpointableBlocks;
        for (const DryRun::NetworkInfo& network : dryRun_.networks)
            whatIf.maxBlocks = std::max(whatIf.maxBlocks, std::ssize(offloadableBlocks(network.tensors)));
        return whatIf;
    }

    void addMemory() {
        const Peak peak = peakWith(config_);
        estimate_.peakBytes = peak.bytes;
        estimate_.memory = peak.parts;
        estimate_.peakDuring = peak.during;
        const DeviceCapacity& capacity = request_->capacity;
        estimate_.availableBytes = capacity.bytes;

        const char* whose = job_->compute.world.size == 1   ? ""
                            : job_->compute.device.is_cpu() ? " for all ranks"
                                                            : " on each GPU";
        facts_.emplace_back(
            "Memory",
            fmt::format("{}{} at the peak, during {}{}", formatBytes(peak.bytes), whose, peak.during,
                        ofFree(capacity.bytes,
                               capacity.device.empty() ? "available" : "available on " + capacity.device)));
        facts_.emplace_back("Of that", describeParts(peak));
        if (capacity.bytes == 0 || peak.bytes <= capacity.bytes) return;
        MemoryAdvice advice = adviseOnMemory(*job_, peak, capacity.bytes, whatIf());
        advice_ = std::move(advice.lines);
        proposal_ = std::move(advice.proposal);
    }

    void addHostMemory() {
        const int64_t needed = hostBytes(scenario(config_), programBytes_);
        const int64_t available = availableHostBytes();
        facts_.emplace_back("Host memory", formatBytes(needed) + ofFree(available, "available"));
        if (available > 0 && needed > available)
            advice_.push_back(adviseOnHostMemory(config_, needed, available));
    }

    Disk diskOf(const fs::path& folder) const {
        return request_->capacity.isAssumed ? Disk() : Disk::of(folder);
    }

    void addDisk() {
        const int64_t each = checkpointBytes(job_->config, dryRun_);
        const int64_t kept = countKept(*job_);
        const Disk runDisk = diskOf(request_->folder.root());
        estimate_.checkpointBytes = kept * each;
        estimate_.runDiskFreeBytes = request_->diskBytes.value_or(runDisk.freeBytes);
        facts_.emplace_back("Checkpoints",
                            fmt::format("{} for {} of {}{}", formatBytes(kept * each), formatCount(kept),
                                        formatBytes(each), ofFree(estimate_.runDiskFreeBytes, "free")));

        // An old checkpoint goes only once the new one is written.
        const int64_t toCome =
            std::min(kept + 1, countSaves(*job_)) - std::ssize(request_->folder.checkpointSteps());
        DiskNeeds needs{.forCheckpoints = std::max<int64_t>(toCome, 1) * each};
        estimate_.cacheBytes += clipCacheBytes(*job_, *log_);
        if (cache_.bytes > 0 || estimate_.cacheBytes > 0) {
            const Disk cacheDisk = diskOf(cacheRoot(job_->config));
            needs.onOneDisk = cacheDisk.device == runDisk.device;
            estimate_.cacheDiskFreeBytes = cacheDisk.freeBytes;
            facts_.emplace_back("Cache size", fmt::format("up to {}{}", formatBytes(estimate_.cacheBytes),
                                                          ofFree(cacheDisk.freeBytes, "free")));
        }
        std::ranges::move(adviseOnDisk(*job_, dryRun_, estimate_, needs), std::back_inserter(advice_));
    }

    void addDuration() {
        if (request_->capacity.isAssumed) {
            facts_.emplace_back("Duration", "unknown, as only the GPU itself can be timed");
            return;
        }
        if (!estimate_.inUseBy.empty()) {  // timing would slow that run, and could take its last memory
            log_->warn(
                fmt::format("the device is in use by {}, so it was not timed, and the peak is compared with "
                            "all of its memory, which a queued run will have to itself",
                            estimate_.inUseBy));
            facts_.emplace_back("Duration", "unknown while the device is in use");
            return;
        }
        Duration duration;
        try {
            duration = estimateDuration(scenario(config_), examples_, cache_, request_->stepsDone);
        } catch (const std::exception& error) {  // as on a GPU that another program has filled
            facts_.emplace_back("Duration", "unknown, as the device could not be timed: " + messageOf(error));
            return;
        }
        estimate_.seconds = duration.total();
        std::string text = fmt::format("about {}{}, at {:.3g} s a step", formatDuration(duration.total()),
                                       request_->stepsDone > 0 ? " more" : "", duration.step);
        for (const auto& [name, seconds] : {std::pair{"encoding", duration.encoding},
                                            {"validation", duration.validation},
                                            {"previews", duration.previews}}) {
            if (seconds >= 1) text += fmt::format("; {} {}", name, formatDuration(seconds));
        }
        facts_.emplace_back("Duration", text);
    }

    const EstimateRequest* request_;
    Log* log_;
    const Job* job_;
    std::map<int, ExampleSample> examples_;
    int64_t programBytes_;
    Config config_;  // with the memory plan
    std::map<std::string, DryRun> dryRuns_;
    const DryRun& dryRun_;  // the first, for what no memory setting changes
    CacheNeeds cache_;
    Estimate estimate_;
    Facts facts_;
    TextList advice_;
    SuggestedSettings proposal_;
};

}  // namespace

void checkMemoryFloor(CheckReport& report, const Job& job, const DeviceCapacity& capacity) {
    report.verdict = Verdict::Valid;
    const int64_t floor = memoryFloor(job);
    if (capacity.bytes == 0 || floor <= capacity.bytes) return;
    report.verdict = Verdict::DoesNotFit;
    report.advice = {
        fmt::format("Memory will not fit: the run needs at least {} before activations, and {} is available.",
                    formatBytes(floor), formatBytes(capacity.bytes))};
}

MemoryPlan fitMemory(const EstimateRequest& request, Log& log) try {
    if (request.capacity.bytes == 0) throw std::runtime_error("the free memory is unknown");
    return Estimator(request, log).fitMemoryPlan();
} catch (const std::exception& error) {
    log.warn("the run will save all the memory that it can, as it could not be rehearsed: " +
             messageOf(error));
    return request.job.memoryPlan;
}

void addEstimate(CheckReport& report, const EstimateRequest& request, Log& log) {
    try {
        Estimator estimator(request, log);
        estimator.estimate();
        estimator.fill(report);
    } catch (const std::exception& error) {
        log.warn("there is no estimate of peak memory, disk and time, as the run could not be rehearsed: " +
                 messageOf(error));
        checkMemoryFloor(report, request.job, request.capacity);
        if (report.verdict == Verdict::Valid) report.verdict = Verdict::Unknown;
    }
}

}  // namespace reelsmith
