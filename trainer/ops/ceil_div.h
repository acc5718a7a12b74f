#pragma once

#include <cstdint>

namespace reelsmith::ops {

constexpr int64_t ceilDiv(int64_t count, int64_t block) {
    return (count + block - 1) / block;
}

}  // namespace reelsmith::ops
