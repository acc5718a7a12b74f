#pragma once

#include <c10/core/ScalarType.h>

namespace reelsmith {

/// Under which types of autocast a network computes in 16 bits.
enum class AutocastPolicy : uint8_t { Always, NotInFp16, Never };

/// What such a network computes in, in a run of this precision.
inline c10::ScalarType computeDtype(AutocastPolicy policy, c10::ScalarType precision) {
    const bool staysInFp32 =
        policy == AutocastPolicy::Never || (policy == AutocastPolicy::NotInFp16 && precision == c10::kHalf);
    return staysInFp32 ? c10::kFloat : precision;
}

}  // namespace reelsmith
