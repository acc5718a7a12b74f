#include "trainer/engine/setup/memory_plan.h"

#include <fmt/format.h>

#include "trainer/base/text/strings.h"
#include "trainer/distributed/storage/storage_policy.h"

namespace reelsmith {
namespace {

constexpr auto checkpointingKey = "train.activation_checkpointing";
constexpr auto checkpointedBlocksKey = "train.checkpointed_blocks";
constexpr auto residentBlocksKey = "train.resident_blocks";
constexpr auto residentEncoderBlocksKey = "train.resident_encoder_blocks";

int64_t readResidentBlocks(const Config& config, const char* key) {
    const int64_t blocks = config.integer(key);
    if (blocks > 0 && blocks < FrozenStorage::blocksInFlight)
        config.reject(key, "must be at least 2, for the block that runs and the next one, or 0 for all");
    return blocks;
}

}  // namespace

bool MemoryPlan::choosesCheckpointing(const Config& config) {
    return config.value(checkpointingKey) == Value("auto");
}

bool MemoryPlan::choosesResidentBlocks(const Config& config) {
    return config.value(residentBlocksKey) == Value("auto");
}

bool MemoryPlan::choosesResidentEncoderBlocks(const Config& config) {
    return choosesResidentBlocks(config) && config.value(residentEncoderBlocksKey) == Value("same");
}

MemoryPlan MemoryPlan::from(const Config& config, Device device) {
    MemoryPlan plan;
    const Value& checkpointing = config.value(checkpointingKey);
    if (checkpointing != Value(false))
        plan.checkpointing =
            checkpointing == Value("selective") ? Checkpointing::Selective : Checkpointing::Full;
    if (!choosesCheckpointing(config)) plan.checkpointedBlocks = config.integer(checkpointedBlocksKey);

    const int64_t fewest =
        device.is_cpu() ? 0 : FrozenStorage::blocksInFlight;  // swapping saves the CPU nothing
    plan.residentBlocks =
        choosesResidentBlocks(config) ? fewest : readResidentBlocks(config, residentBlocksKey);
    plan.residentEncoderBlocks = config.value(residentEncoderBlocksKey) == Value("same")
                                     ? plan.residentBlocks
                                     : readResidentBlocks(config, residentEncoderBlocksKey);
    return plan;
}

Config MemoryPlan::appliedTo(const Config& config) const {
    const Value mode = checkpointing == Checkpointing::Selective
                           ? Value("selective")
                           : Value(checkpointing == Checkpointing::Full);
    return config.with(checkpointingKey, mode)
        .with(checkpointedBlocksKey, checkpointedBlocks)
        .with(residentBlocksKey, residentBlocks)
        .with(residentEncoderBlocksKey, residentEncoderBlocks);
}

std::string MemoryPlan::describe() const {
    std::string recomputed =
        checkpointedBlocks == 0 ? "every block" : "the first " + pluralize(checkpointedBlocks, "block");
    if (checkpointing == Checkpointing::Selective) recomputed += ", except for attention";
    std::string text = "recomputes " + (checkpointing == Checkpointing::None ? "nothing" : recomputed);
    if (residentBlocks > 0) text += fmt::format("; swaps all but {} blocks", residentBlocks);
    if (residentEncoderBlocks > 0)
        text += fmt::format("; swaps all but {} of an encoder's blocks", residentEncoderBlocks);
    return text;
}

}  // namespace reelsmith
