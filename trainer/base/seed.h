#pragma once

#include <cstdint>
#include <string_view>

namespace reelsmith {

/// Randomness as a pure function. `/` derives a seed, as jax.random.fold_in does, and reads like a path:
/// `seed / step / "noise"` names one draw, which is the same whenever
/// and on whichever thread it is made, so no generator state has to be saved or shared.
/// Runs depend on these values: changing the mixing changes what a continued run trains on.
class Seed {
public:
    constexpr Seed() : Seed(0) {}
    explicit constexpr Seed(int64_t value) : bits_(mix(static_cast<uint64_t>(value))) {}

    constexpr Seed operator/(int64_t index) const {
        return Seed(static_cast<int64_t>(mix(bits_) + static_cast<uint64_t>(index)));
    }

    constexpr Seed operator/(std::string_view purpose) const {
        Seed result = *this;
        for (const char letter : purpose) result = result / int64_t{static_cast<unsigned char>(letter)};
        return result / -1;
    }

    constexpr uint64_t bits() const { return bits_; }

    /// In [0, 1).
    constexpr double uniform() const { return static_cast<double>(bits_ >> 11U) * 0x1p-53; }
    constexpr double uniform(double low, double high) const { return low + (high - low) * uniform(); }

    /// In [0, count).
    constexpr int64_t randint(int64_t count) const {
        return static_cast<int64_t>(bits_ % static_cast<uint64_t>(count));
    }

private:
    /// The SplitMix64 output function.
    static constexpr uint64_t mix(uint64_t x) {
        x += 0x9e3779b97f4a7c15;
        x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9;
        x = (x ^ (x >> 27U)) * 0x94d049bb133111eb;
        return x ^ (x >> 31U);
    }

    uint64_t bits_;
};

}  // namespace reelsmith
