#include "trainer/cli/devices/memory_planning.h"

#include <c10/core/AllocatorConfig.h>

#include "trainer/estimate/estimate.h"
#include "trainer/estimate/memory/peak.h"
#include "trainer/estimate/memory_fit.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

MemoryPlan fitTo(const Job& job, int64_t bytes, Log& log, std::optional<int64_t> hostBytes = std::nullopt) {
    const bool expands = c10::CachingAllocator::AcceleratorAllocatorConfig::use_expandable_segments();
    return fitMemory({.job = job,
                      .makeRecipe = makeRecipe,
                      .folder = RunFolder(fs::path()),
                      .capacity = {.bytes = bytes, .expandsSegments = expands},
                      .hostBytes = hostBytes},
                     log);
}

}  // namespace

std::optional<MemoryPlan> planMemoryForThreads(const Config& config, int ranks, Log& log,
                                               std::optional<int64_t> hostBytes) {
    if (!MemoryPlan::isAutomatic(config)) return std::nullopt;
    Log progress([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Progress) log.write(level, message);  // the ranks will say the rest again
    });
    const Job job(config, makeRecipe, progress, {.size = ranks, .localSize = ranks});
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const Device device : listDevices(config)) least = std::min(least, availableBytes(device));
    return fitTo(job, least, log, hostBytes);
}

MemoryPlan planMemory(const Job& job, DistributedContext& dist) {
    MemoryPlan plan = job.memoryPlan;
    if (!MemoryPlan::isAutomatic(job.config)) return plan;
    const ProcessGroup& ranks = dist.worldGroup();
    int64_t own = 0;
    dist.runOnAllRanks([&] { own = availableBytes(job.compute.device); });
    const int64_t least = std::ranges::min(ranks.allGatherObject(own));
    dist.runOnAllRanksWithoutTimeout([&] {
        if (dist.isMainRank()) plan = fitTo(job, least, dist.log());
    });
    return {static_cast<MemoryPlan::Checkpointing>(ranks.broadcast(static_cast<int64_t>(plan.checkpointing))),
            ranks.broadcast(plan.checkpointedBlocks), ranks.broadcast(plan.residentBlocks),
            ranks.broadcast(plan.residentEncoderBlocks)};
}

// A dry run would need the clips, which sampling does without.
Config withSamplingPlan(const Config& config, Recipe& recipe, const Compute& compute) {
    if (!MemoryPlan::choosesResidentBlocks(config) || compute.device.is_cpu()) return config;
    std::vector<std::vector<ParamInfo>> networks;
    int64_t maxBlocks = FrozenStorage::blocksInFlight;
    for (const Network& network : recipe.networks()) {
        if (!network.usedInPreviews) continue;
        networks.push_back(paramInfos(
            *network.parameters, [](const std::string&) { return false; }, useOf(network, recipe)));
        maxBlocks = std::max(maxBlocks, std::ssize(offloadableBlocks(networks.back())));
    }
    const auto keeping = [&](int64_t blocks) { return config.with("train.resident_blocks", blocks); };
    const auto fits = [&, room = (availableBytes(compute.device) - contextBytes) / 2](int64_t blocks) {
        const StorageRule rule = storageRule(keeping(blocks), compute);
        int64_t bytes = 0;
        for (const std::vector<ParamInfo>& tensors : networks) {
            for (size_t i = 0; const StoragePolicy& policy : rule(tensors))
                bytes += policy.deviceBytes(tensors[i++]);
        }
        return bytes <= room;
    };
    return keeping(fits(0) ? 0 : furthestFitting(FrozenStorage::blocksInFlight, maxBlocks, fits));
}

}  // namespace reelsmith
