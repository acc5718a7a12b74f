#pragma once

#include <cstdint>
#include <string_view>

namespace reelsmith {

/// The unsigned number in `count` bytes at `offset`, or in those of them that there are.
inline uint64_t bigEndian(std::string_view bytes, size_t offset, size_t count) {
    uint64_t value = 0;
    for (size_t i = offset; i < offset + count && i < bytes.size(); ++i)
        value = value << 8U | static_cast<uint8_t>(bytes[i]);
    return value;
}

inline uint64_t littleEndian(std::string_view bytes, size_t offset, size_t count) {
    uint64_t value = 0;
    for (size_t i = offset + count; i > offset; --i) value = value << 8U | bigEndian(bytes, i - 1, 1);
    return value;
}

}  // namespace reelsmith
