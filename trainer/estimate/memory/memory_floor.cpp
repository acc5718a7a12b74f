#include "trainer/estimate/memory/memory_floor.h"

#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/setup/parameter_counts.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {

// The networks that train are in memory together, with their gradients and the optimizer's state. A frozen
// one may be unloaded by then, as encoders are, so it only has to fit alone.
int64_t memoryFloor(const Job& job) {
    const int64_t shardCount = storageRule(job.config, job.compute).trainedShardCount;
    const bool offloadsEma = EmaOptions::from(job.config).offload;
    int64_t training = 0;
    int64_t maxGradients = 0;  // networks may take turns
    int64_t maxFrozen = 0;
    for (const ParameterCounts& network : countParameters(job)) {
        if (network.trained == 0) {
            maxFrozen = std::max(maxFrozen, network.deviceWeightBytes);
            continue;
        }
        const int64_t state = network.optimizerBytes + (offloadsEma ? 0 : 4 * network.ema);
        training += network.deviceWeightBytes + state / shardCount;
        maxGradients = std::max(maxGradients, 4 * network.trained / shardCount);
    }
    const int64_t perRank = std::max(training + maxGradients, maxFrozen);
    return job.compute.device.is_cpu() ? perRank * job.compute.world.localSize : perRank;
}

}  // namespace reelsmith
