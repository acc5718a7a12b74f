#pragma once

#include <vector>

#include "trainer/media/decode/container/byte_order.h"
#include "trainer/media/ffmpeg.h"

// What the readers of picture headers share. Private to the media layer.

namespace reelsmith {

/// Reads the most significant bit first, and zeros past the end.
class BitReader {
public:
    explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

    uint64_t bits(int count) {
        uint64_t value = 0;
        for (; count > 0; --count, ++position_)
            value = value << 1U | (bigEndian(bytes_, position_ / 8, 1) >> (7 - position_ % 8) & 1U);
        return value;
    }
    bool flag() { return bits(1) != 0; }
    void skip(size_t count) { position_ += count; }

private:
    std::string_view bytes_;
    size_t position_ = 0;
};

inline std::string_view extradataOf(const AVCodecParameters& codec) {
    return {reinterpret_cast<const char*>(codec.extradata), static_cast<size_t>(codec.extradata_size)};
}

inline std::string_view withoutPadding(std::string_view unit) {
    return unit.substr(0, unit.find_last_not_of('\0') + 1);
}

/// What follows each 00 00 01, up to the next, without trailing zeros.
inline std::vector<std::string_view> splitAtStartCodes(std::string_view bytes) {
    std::vector<std::string_view> units;
    size_t start = std::string_view::npos;
    for (size_t one = bytes.find('\1', 2); one != std::string_view::npos; one = bytes.find('\1', one + 1)) {
        if (bytes[one - 1] != 0 || bytes[one - 2] != 0) continue;
        if (start != std::string_view::npos)
            units.push_back(withoutPadding(bytes.substr(start, one - start)));
        start = one + 1;
    }
    if (start != std::string_view::npos) units.push_back(withoutPadding(bytes.substr(start)));
    return units;
}

}  // namespace reelsmith
