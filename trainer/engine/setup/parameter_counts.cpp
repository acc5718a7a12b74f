#include "trainer/engine/setup/parameter_counts.h"

#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/trainable.h"
#include "trainer/optim/ema.h"
#include "trainer/optim/optimizer_options.h"

namespace reelsmith {

ParameterCounts& ParameterCounts::operator+=(const ParameterCounts& other) {
    trained += other.trained;
    frozen += other.frozen;
    ema += other.ema;
    optimizerBytes += other.optimizerBytes;
    deviceWeightBytes += other.deviceWeightBytes;
    hostWeightBytes += other.hostWeightBytes;
    unshardedBytes += other.unshardedBytes;
    minLrRatio = std::min(minLrRatio, other.minLrRatio);
    maxLrRatio = std::max(maxLrRatio, other.maxLrRatio);
    return *this;
}

std::vector<ParameterCounts> countParameters(const Job& job) {
    const OptimizerOptions optimizer = OptimizerOptions::from(job.config);
    const bool hasEma = EmaOptions::from(job.config).isEnabled();
    const StorageRule rule = storageRule(job.plannedConfig(), job.compute);
    const bool staysUnsharded = rule.trainedShardCount > rule.frozenShardCount;
    auto trainableByNetwork = selectTrainableParameters(*job.recipe, job.config);
    std::vector<ParameterCounts> all;
    for (const Network& network : job.recipe->networks()) {
        const TrainableParams& trainable = trainableByNetwork[network.name];
        const std::vector<ParamInfo> tensors = paramInfos(
            *network.parameters, [&](const std::string& name) { return trainable.contains(name); },
            useOf(network, *job.recipe));
        const std::vector<StoragePolicy> policies = rule(tensors);
        ParameterCounts& counts = all.emplace_back();
        for (size_t i = 0; i < tensors.size(); ++i) {
            const ParamInfo& tensor = tensors[i];
            counts.deviceWeightBytes += policies[i].deviceBytes(tensor);
            counts.hostWeightBytes += policies[i].hostBytes(tensor);
            if (!tensor.trains) {
                counts.frozen += tensor.elements();
                continue;
            }
            const double lrRatio = trainable.at(tensor.name).lrRatio;
            counts += {.trained = tensor.elements(),
                       .ema = hasEma && network.usesEma ? tensor.elements() : 0,
                       .optimizerBytes = optimizer.stateBytes(tensor.shape),
                       .unshardedBytes = staysUnsharded ? policies[i].unshardedBytes(tensor) : 0,
                       .minLrRatio = lrRatio,
                       .maxLrRatio = lrRatio};
        }
    }
    return all;
}

}  // namespace reelsmith
