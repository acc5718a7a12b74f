#pragma once

#include "trainer/weights/parameter.h"

namespace reelsmith {

// The keys of a layer's adapter, as PEFT has them.
inline constexpr auto loraA = "lora_A.weight";  // [rank,in]
inline constexpr auto loraB = "lora_B.weight";  // [out,rank]

inline bool isLoraKey(const std::string& name) {
    return name.ends_with(loraA) || name.ends_with(loraB);
}

/// Which Linear layers get a low-rank adapter, which adds `scale` × lora_B × lora_A to the weight. The
/// arithmetic is in ops::linears().
struct LoraConfig {
    int64_t rank = 0;
    double scale = 1;    ///< alpha / rank
    NameFilter targets;  ///< is given a layer's prefix, which ends in a dot
    double dropout = 0;  ///< of an adapter's input
    /// What an export says of this network besides the run's settings. Checkpoints record it, since they are
    /// exported without their model.
    std::map<std::string, std::string> metadata;
};

}  // namespace reelsmith
