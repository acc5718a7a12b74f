#pragma once

#include "trainer/base/json.h"
#include "trainer/cli/doctor/advice.h"

namespace reelsmith::doctor {

std::string reportAsText(const Facts& facts, const std::vector<Finding>& findings);

/// What is absent or unknown is null.
Json reportAsJson(const Facts& facts, const std::vector<Finding>& findings);

}  // namespace reelsmith::doctor
