#include "trainer/estimate/memory/peak.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <bit>

#include "trainer/engine/device/memory.h"
#include "trainer/estimate/disk.h"
#include "trainer/estimate/memory/host_memory.h"

namespace reelsmith {
namespace {

/// What running adds to a process: library code, generated kernels, graphs and codecs.
constexpr int64_t runningBytes = int64_t{100} << 20U;

constexpr std::array categoryNames{"Trained weights",  "Frozen weights",    "Gradients",
                                   "Optimizer state",  "Moving average",    "16-bit weights",
                                   "Activations",      "Blocks in transit", "Checkpoint copy",
                                   "Clips read ahead", "Allocator slack",   "Program"};

/// LibTorch rounds each pinned allocation up to a power of two.
int64_t asPinned(int64_t bytes) {
    return bytes == 0 ? 0 : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes)));
}

/// A rank's BucketSampler, which lists an epoch's samples twice, and with several buckets its batches too.
int64_t samplerBytes(const Job& job) {
    const auto buckets = job.data.training().bucketSizes();
    int64_t samples = 0;
    for (const auto& bucket : buckets) samples += bucket.second;
    return 16 * (samples + (buckets.size() > 1 ? samples / job.plan.samplesPerStep() : 0));
}

/// What a rank's loader holds besides the clips that it has read.
int64_t loaderBytes(const Scenario& run) {
    return samplerBytes(run.job) + run.data.numWorkers * run.data.workerBytes;
}

}  // namespace

Peak findPeak(const Scenario& run, int64_t programBytes) {
    auto [byCategory, during] = simulateMemory(run, /*isMainRank=*/true);
    byCategory[MemoryCategory::Program] = contextBytes + run.data.decoderBytes;
    if (run.job.compute.device.is_cpu()) {
        const int ranks = run.job.compute.world.localSize;
        const int processes = run.ranksAreProcesses ? ranks : 1;
        byCategory[MemoryCategory::Program] =
            processes * (programBytes + runningBytes) + ranks * loaderBytes(run);
        const RankPeak other = ranks > 1 ? simulateMemory(run, /*isMainRank=*/false) : RankPeak();
        for (const auto& [category, bytes] : other.bytes) byCategory[category] += (ranks - 1) * bytes;
    }
    Peak peak{.during = during};
    for (const auto& [category, bytes] : byCategory) {
        if (bytes > 0) peak.parts.push_back({categoryNames.at(static_cast<size_t>(category)), bytes});
        peak.bytes += bytes;
    }
    const bool givesUpSlack = !run.job.compute.device.is_cpu() && run.expandsSegments;
    peak.withoutSlack = peak.bytes - (givesUpSlack ? byCategory[MemoryCategory::Slack] : 0);
    return peak;
}

int64_t hostBytes(const Scenario& run, int64_t programBytes) {
    const DryRun& dryRun = run.dryRun;
    int64_t eachRank = programBytes + runningBytes + loaderBytes(run);
    if (run.ema.offload && run.ema.isEnabled()) {
        for (const auto& tensor : dryRun.trained)
            eachRank += tensor.usesEma ? 4 * tensor.elements / run.shardCount() : 0;
    }
    int64_t largest = 0;  // each tensor passes through the host as it is loaded
    for (const DryRun::NetworkInfo& network : dryRun.networks) {
        if (network.role == DryRun::NetworkInfo::Role::PreviewModel && dryRun.previews.events.empty())
            continue;
        const std::vector<StoragePolicy> policies = run.storage(network.tensors);
        for (size_t i = 0; i < policies.size(); ++i) {
            eachRank += asPinned(policies[i].hostBytes(network.tensors[i]));
            largest = std::max(largest, 4 * network.tensors[i].elements());
        }
    }
    eachRank += largest;
    eachRank += run.data.prefetchDepth() * asPinned(run.prefetchedSampleBytes());
    const int64_t copy = run.shardCount() == 1 ? checkpointBytes(run.config, dryRun) : 0;
    return run.job.compute.world.localSize * eachRank + copy;
}

int64_t allowedBytes(int64_t totalBytes) {
    return std::min(static_cast<int64_t>(memoryFraction() * static_cast<double>(totalBytes)) + contextBytes,
                    totalBytes);
}

int64_t availableBytes(Device device) {
    if (!device.is_cpu()) {
        const auto [free, total] = c10::getDeviceAllocator(device.type())->getMemoryInfo(device.index());
        // Asking has made a context, like the one that the estimate counts.
        return std::min(static_cast<int64_t>(free) + contextBytes / 2,
                        allowedBytes(static_cast<int64_t>(total)));
    }
    const std::optional<int64_t> free = HostMemory::read().freeBytes;
    return free ? *free + residentBytes() : 0;
}

}  // namespace reelsmith
