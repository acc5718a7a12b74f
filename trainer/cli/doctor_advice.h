#pragma once

#include "trainer/cli/doctor_facts.h"

namespace reelsmith::doctor {

struct Finding {
    /// A problem keeps something that the machine has from working. A note is only worth knowing.
    enum class Kind : uint8_t { Problem, Note };

    Kind kind;
    std::string id;  ///< for scripts: "driver-too-old"
    std::string what;
    std::string fix;  ///< a note may have none
};

/// Looks at nothing but `facts`.
std::vector<Finding> judge(const Facts& facts);

bool hasProblem(const std::vector<Finding>& findings);

}  // namespace reelsmith::doctor
