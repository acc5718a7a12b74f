#pragma once

#include "trainer/config/config.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// What a run recomputes and swaps to save memory. None of it changes a result.
struct MemoryPlan {
    enum class Checkpointing : uint8_t { None, Selective, Full };

    Checkpointing checkpointing = Checkpointing::None;
    int64_t checkpointedBlocks = 0;  ///< 0 is all
    int64_t residentBlocks = 0;      ///< likewise
    int64_t residentEncoderBlocks = 0;

    /// A setting of `auto` gives what takes least of the device's memory, until it is fitted to the device.
    static MemoryPlan from(const Config& config, Device device);
    static bool choosesCheckpointing(const Config& config);
    static bool choosesResidentBlocks(const Config& config);
    static bool choosesResidentEncoderBlocks(const Config& config);
    static bool isAutomatic(const Config& config) {
        return choosesCheckpointing(config) || choosesResidentBlocks(config);
    }

    /// With no `auto` left.
    Config appliedTo(const Config& config) const;
    /// For the user, such as "recomputes every block; swaps all but 12 blocks".
    std::string describe() const;
};

}  // namespace reelsmith
