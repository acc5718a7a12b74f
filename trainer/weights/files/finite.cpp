#include "trainer/weights/files/finite.h"

#include <span>

namespace reelsmith {
namespace {

/// Whether any element has all the bits of `mask`. There is no early exit, so that the loop is vectorised.
template <typename Bits>
bool anyHasBits(const Tensor& tensor, Bits mask) {
    Bits found = 0;
    for (const Bits bits : std::span(static_cast<const Bits*>(tensor.const_data_ptr()), tensor.numel()))
        found |= static_cast<Bits>((bits & mask) == mask);
    return found != 0;
}

}  // namespace

bool isAllFinite(const Tensor& tensor) {
    // The masks are the exponents, but for e4m3fn, which has no infinity and one NaN of each sign.
    switch (tensor.scalar_type()) {
        case at::kDouble: return !anyHasBits<uint64_t>(tensor, 0x7FF0'0000'0000'0000);
        case at::kFloat: return !anyHasBits<uint32_t>(tensor, 0x7F80'0000);
        case at::kBFloat16: return !anyHasBits<uint16_t>(tensor, 0x7F80);
        case at::kHalf: return !anyHasBits<uint16_t>(tensor, 0x7C00);
        case at::kFloat8_e5m2: return !anyHasBits<uint8_t>(tensor, 0x7C);
        case at::kFloat8_e4m3fn: return !anyHasBits<uint8_t>(tensor, 0x7F);
        default: return true;
    }
}

}  // namespace reelsmith
