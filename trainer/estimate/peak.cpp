#include "trainer/estimate/peak.h"

#include <c10/core/CachingDeviceAllocator.h>

#include "trainer/engine/memory.h"
#include "trainer/estimate/disk.h"
#include "trainer/estimate/host_memory.h"

namespace reelsmith {
namespace {

constexpr int64_t mebibyte = int64_t{1} << 20U;
/// What running adds to a process: library code, generated kernels, graphs, decoders and encoders.
constexpr int64_t runningBytes = 100 * mebibyte;
/// On a GPU: the CUDA context, kernels and the libraries' workspaces.
constexpr int64_t contextBytes = 1024 * mebibyte;

constexpr std::array useNames{"Trained weights", "Frozen weights",   "Gradients",       "Optimizer state",
                              "Moving average",  "16-bit weights",   "Activations",     "Blocks in transit",
                              "Checkpoint copy", "Clips read ahead", "Allocator slack", "Program"};

}  // namespace

Peak findPeak(const Variant& run, int64_t programBytes) {
    auto [tally, during] = replayRun(run, /*leads=*/true);
    tally[Use::Program] = contextBytes;
    if (run.job.compute.device.is_cpu()) {
        const int ranks = run.job.compute.placement.localSize;
        const int processes = run.config.text("parallel.ranks") == "processes" ? ranks : 1;
        tally[Use::Program] = processes * (programBytes + runningBytes);
        const RankPeak other = ranks > 1 ? replayRun(run, /*leads=*/false) : RankPeak();
        for (const auto& [use, bytes] : other.bytes) tally[use] += (ranks - 1) * bytes;
    }
    Peak peak{.during = during};
    for (const auto& [use, bytes] : tally) {
        if (bytes > 0) peak.parts.push_back({useNames.at(static_cast<size_t>(use)), bytes});
        peak.bytes += bytes;
    }
    return peak;
}

int64_t hostBytes(const Variant& run, int64_t programBytes) {
    const Rehearsal& played = run.rehearsal;
    int64_t eachRank = programBytes + runningBytes;
    if (run.config.flag("parallel.offload_ema") && run.config.real("ema.decay") > 0)
        eachRank += 4 * elementsOf(played.trained) / run.holders();
    if (run.config.flag("parallel.offload_frozen"))
        eachRank += 4 * played.frozenElements() /
                    (run.config.text("parallel.strategy") == "zero2" ? 1 : run.holders());
    const int64_t copy = run.holders() == 1 ? checkpointBytes(run.config, played) : 0;
    return run.job.compute.placement.localSize * eachRank + copy;
}

int64_t availableBytes(Device device) {
    if (!device.is_cpu()) {
        const auto [free, total] = c10::getDeviceAllocator(device.type())->getMemoryInfo(device.index());
        // Asking has made a context, like the one that the estimate counts.
        return std::min(static_cast<int64_t>(free) + contextBytes / 2, static_cast<int64_t>(total));
    }
    const std::optional<int64_t> free = HostMemory::read().freeBytes;
    return free ? *free + residentBytes() : 0;
}

}  // namespace reelsmith
