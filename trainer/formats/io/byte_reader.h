#pragma once

#include <array>
#include <bit>
#include <string_view>

#include "trainer/base/errors.h"

namespace reelsmith {

static_assert(std::endian::native == std::endian::little, "every format read here is little-endian");

[[noreturn]] inline void throwTruncated() {
    throw BadInput("it is cut short, perhaps by an unfinished download");
}

/// A cursor over untrusted bytes. Going past their end throws BadInput.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes, uint64_t start = 0) : bytes_(bytes) { take(start); }

    size_t position() const { return position_; }
    std::string_view rest() const { return bytes_.substr(position_); }

    std::string_view take(uint64_t count) {
        if (count > bytes_.size() - position_) throwTruncated();
        position_ += count;
        return bytes_.substr(position_ - count, count);
    }

    template <typename Number>
    Number read() {
        std::array<char, sizeof(Number)> bytes{};
        take(bytes.size()).copy(bytes.data(), bytes.size());
        return std::bit_cast<Number>(bytes);
    }

    /// Up to the next line feed, which is skipped.
    std::string_view line() {
        const std::string_view text = take(rest().find('\n'));
        take(1);
        return text;
    }

private:
    std::string_view bytes_;
    size_t position_ = 0;
};

}  // namespace reelsmith
