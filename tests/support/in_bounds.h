#pragma once

#include <algorithm>

#include "trainer/formats/tensor_info.h"

namespace reelsmith::testing {

/// Whether every element of every tensor lies within the file. Shares no arithmetic with the readers.
inline bool inBounds(const TensorIndex& index, size_t fileSize) {
    return std::ranges::all_of(index, [&](const auto& entry) {
        const auto& [type, shape, strides, offset] = entry.second;
        if (offset < 0 || shape.size() != strides.size()) return false;
        long double last = 0;  // cannot overflow, and is exact for any size of file
        for (size_t i = 0; i < shape.size(); ++i) {
            if (shape[i] < 0 || strides[i] < 0) return false;
            last += static_cast<long double>(shape[i] - 1) * static_cast<long double>(strides[i]);
        }
        const long double end =
            static_cast<long double>(offset) + (last + 1) * static_cast<long double>(type->bytes);
        return std::ranges::count(shape, 0) > 0 || end <= static_cast<long double>(fileSize);
    });
}

}  // namespace reelsmith::testing
