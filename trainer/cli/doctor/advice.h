#pragma once

#include "trainer/cli/doctor/facts.h"
#include "trainer/config/config.h"

namespace reelsmith::doctor {

struct Finding {
    /// A problem keeps something that the machine has from working. A note is only worth knowing.
    enum class Kind : uint8_t { Problem, Note };

    Kind kind;
    std::string id;  ///< for scripts: "driver-too-old"
    std::string what;
    std::string fix;  ///< a note may have none
};

/// A pure function of `facts`.
std::vector<Finding> diagnose(const Facts& facts);

/// Why a run on `devices` cannot have the NVIDIA GPUs that it asks for, or that `auto` should give it.
/// Nothing if it can, if there are none, or if an empty CUDA_VISIBLE_DEVICES asks `auto` for the CPU.
std::optional<Finding> findUnusableGpu(const Facts& facts, const TextList& devices);

bool hasProblem(const std::vector<Finding>& findings);

}  // namespace reelsmith::doctor
