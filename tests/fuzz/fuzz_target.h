#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "trainer/base/errors.h"

/// Defined by each target. It may throw BadInput; any other exception, crash or hang is a finding.
void fuzz(std::string_view input);

inline void require(bool holds) {
    if (!holds) std::abort();
}
