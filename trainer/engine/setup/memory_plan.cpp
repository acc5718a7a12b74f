#include "trainer/engine/setup/memory_plan.h"

#include <fmt/format.h>

#include "trainer/base/text/strings.h"
#include "trainer/distributed/storage/storage_policy.h"

namespace reelsmith {
namespace {

constexpr auto checkpointingKey = "train.activation_checkpointing";
constexpr auto checkpointedBlocksKey = "train.checkpointed_blocks";
constexpr auto residentBlocksKey = "train.resident_blocks";

}  // namespace

bool MemoryPlan::choosesCheckpointing(const Config& config) {
    return config.value(checkpointingKey) == Value("auto");
}

bool MemoryPlan::choosesResidentBlocks(const Config& config) {
    return config.value(residentBlocksKey) == Value("auto");
}

MemoryPlan MemoryPlan::from(const Config& config, Device device) {
    MemoryPlan plan;
    const Value& checkpointing = config.value(checkpointingKey);
    if (checkpointing != Value(false))
        plan.checkpointing =
            checkpointing == Value("selective") ? Checkpointing::Selective : Checkpointing::Full;
    if (!choosesCheckpointing(config)) plan.checkpointedBlocks = config.integer(checkpointedBlocksKey);

    if (choosesResidentBlocks(config)) {
        plan.residentBlocks = device.is_cpu() ? 0 : FrozenStorage::blocksInFlight;
        return plan;
    }
    plan.residentBlocks = config.integer(residentBlocksKey);
    if (plan.residentBlocks > 0 && plan.residentBlocks < FrozenStorage::blocksInFlight)
        config.reject(residentBlocksKey,
                      "must be at least 2, for the block that runs and the next one, or 0 for all");
    return plan;
}

Config MemoryPlan::appliedTo(const Config& config) const {
    const Value mode = checkpointing == Checkpointing::Selective
                           ? Value("selective")
                           : Value(checkpointing == Checkpointing::Full);
    return config.with(checkpointingKey, mode)
        .with(checkpointedBlocksKey, checkpointedBlocks)
        .with(residentBlocksKey, residentBlocks);
}

std::string MemoryPlan::describe() const {
    std::string recomputed =
        checkpointedBlocks == 0 ? "every block" : "the first " + pluralize(checkpointedBlocks, "block");
    if (checkpointing == Checkpointing::Selective) recomputed += ", except for attention";
    return fmt::format("recomputes {}; {}", checkpointing == Checkpointing::None ? "nothing" : recomputed,
                       residentBlocks == 0 ? "swaps nothing"
                                           : fmt::format("keeps {} blocks on the device, and swaps the rest",
                                                         residentBlocks));
}

}  // namespace reelsmith
