#pragma once

#include <cstdint>

namespace reelsmith {

/// A length of training as the user wrote it: "500", "2 epochs" or "5%".
struct Span {
    enum class Unit : uint8_t { Steps, Epochs, Percent };

    double amount = 0;
    Unit unit = Unit::Steps;

    /// The steps, or 0 where they depend on the data or on the run's length.
    int64_t plainSteps() const { return unit == Unit::Steps ? static_cast<int64_t>(amount) : 0; }
    bool operator==(const Span&) const = default;
};

}  // namespace reelsmith
