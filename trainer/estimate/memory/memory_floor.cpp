#include "trainer/estimate/memory/memory_floor.h"

#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/step/train_state.h"

namespace reelsmith {

// The networks that train are in memory together, with their gradients and the optimizer's state. A frozen
// one may have left by then, as encoders do, so it only has to fit alone.
int64_t memoryFloor(const Job& job) {
    const AdamWOptions optimizer = AdamWOptions::from(job.config);
    const StorageRule rule = storageRule(job.config, job.compute);
    const bool keepsAverages = job.config.real("ema.decay") > 0 && !job.config.flag("parallel.offload_ema");
    auto allTreatments = selectTrainableParameters(*job.recipe, job.config);
    int64_t training = 0;
    int64_t mostGradients = 0;  // networks may take turns
    int64_t largestFrozen = 0;
    for (const Network& network : job.recipe->networks()) {
        const TrainableParams& trainable = allTreatments[network.name];
        const auto tensors = paramInfos(*network.parameters,
                                        [&](const std::string& name) { return trainable.contains(name); });
        const std::vector<StoragePolicy> policies = rule(tensors);
        int64_t weights = 0;
        int64_t gradients = 0;
        int64_t state = 0;
        for (size_t i = 0; i < tensors.size(); ++i) {
            weights += policies[i].deviceBytes(tensors[i]);
            if (!tensors[i].trains) continue;
            gradients += 4 * tensors[i].elements();
            state += optimizer.stateBytes(tensors[i].elements());
        }
        if (trainable.empty()) {
            largestFrozen = std::max(largestFrozen, weights);
            continue;
        }
        if (keepsAverages && network.usesEma) state += gradients;
        training += weights + state / rule.trainedShardCount;
        mostGradients = std::max(mostGradients, gradients / rule.trainedShardCount);
    }
    const int64_t each = std::max(training + mostGradients, largestFrozen);
    return job.compute.device.is_cpu() ? each * job.compute.world.localSize : each;
}

}  // namespace reelsmith
