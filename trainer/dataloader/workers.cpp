#include "trainer/dataloader/workers.h"

#include <algorithm>

namespace reelsmith {

int coresOfRank(int localRanks, const Cores& cores, const Environment& environment) {
    int share = cores.affinity / localRanks;
    // srun may bind each rank to cores of its own, or not. torchrun's ranks all share one task's.
    const auto perTask = environment("SLURM_CPUS_PER_TASK");
    if (perTask && !environment("RANK") && environment("SLURM_STEP_NUM_TASKS").value_or("1") != "1")
        share = static_cast<int>(
            std::clamp(std::strtol(perTask->c_str(), nullptr, 10), 1L, long{cores.affinity}));
    if (cores.quota) share = std::min(share, *cores.quota / localRanks);
    return std::max(share, 1);
}

int64_t workerCount(const Config& config, int cores) {
    if (const auto* given = std::get_if<int64_t>(&config.value("data.workers"))) return *given;
    // Each worker adds two clips to those read ahead, once there are more workers than clips in a batch.
    constexpr int64_t prefetchBytes = int64_t{512} << 20U;
    int64_t clipBytes = 3;
    for (const char* key : {"data.frames", "data.height", "data.width"}) {
        const auto* side = config.has(key) ? std::get_if<int64_t>(&config.value(key)) : nullptr;
        clipBytes *= side != nullptr ? std::max<int64_t>(*side, 1) : 256;
    }
    const int64_t affordable = std::max(config.integer("train.batch_size"), prefetchBytes / (2 * clipBytes));
    // One core is left to the thread that trains. Two workers let one decode while the other waits for a
    // disk.
    return std::clamp<int64_t>(cores - 1, 2, std::clamp<int64_t>(affordable, 4, 64));
}

}  // namespace reelsmith
