#include "trainer/engine/setup/parallelize.h"

#include "trainer/engine/device/host_allocator.h"
#include "trainer/engine/setup/memory_plan.h"
#include "trainer/engine/trainable.h"

namespace reelsmith {

FrozenStorage frozenStorage(const Config& config, Device device) {
    const MemoryPlan plan = MemoryPlan::from(config, device);
    FrozenStorage storage{.onHost = config.flag("parallel.offload_frozen"),
                          .residentBlocks = plan.residentBlocks,
                          .residentEncoderBlocks = plan.residentEncoderBlocks};
    const std::string& precision = config.text("train.frozen_precision");
    if (precision == "bf16") storage.precision = FrozenStorage::Precision::Bf16;
    if (precision == "int8") storage.precision = FrozenStorage::Precision::Int8;
    if (precision == "nf4") storage.precision = FrozenStorage::Precision::Nf4;
    return storage;
}

ParallelStrategy::Options strategyOptions(const Config& config, const Compute& compute) {
    return {.kind = ParallelStrategy::parseKind(config.text("parallel.strategy")),
            .shardSize = static_cast<int>(config.integer("parallel.shard_size")),
            .frozen = frozenStorage(config, compute.device),
            .device = compute.device,
            .precision = compute.precision};
}

StorageRule storageRule(const Config& config, const Compute& compute) {
    const ParallelStrategy::Options options = strategyOptions(config, compute);
    const WorldInfo& world = compute.world;
    int shardCount = options.kind == ParallelStrategy::Kind::Ddp ? 1 : world.size;
    if (options.kind == ParallelStrategy::Kind::Hybrid)
        shardCount = std::min(options.shardSize == 0 ? world.localSize : options.shardSize, world.size);
    return options.ruleFor(shardCount);
}

bool releasesFreedMemory(const StorageRule& rule, const Compute& compute) {
    return compute.device.is_cpu() && (rule.trainedShardCount > 1 || !rule.frozen.isPlain());
}

ParallelStrategy makeStrategy(DistributedContext& dist, const Config& config, const Compute& compute) {
    if (releasesFreedMemory(storageRule(config, compute), compute)) releaseFreedMemory();
    return {dist, strategyOptions(config, compute)};
}

NetworkUse useOf(const Network& network, const Recipe& recipe) {
    if (recipe.encoders().has(*network.parameters)) return NetworkUse::Encoder;
    return network.usedInTraining ? NetworkUse::Model : NetworkUse::Previews;
}

void parallelizeNetworks(Recipe& recipe, const Config& config, ParallelStrategy& strategy) {
    auto trained = selectTrainableParameters(recipe, config);
    for (const Network& network : recipe.networks())
        strategy.wrap(
            *network.parameters,
            [&](const std::string& name) { return trained[network.name].contains(name); },
            useOf(network, recipe));
}

}  // namespace reelsmith
