#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Mixed precision for a scope on this thread; fp32 switches it off.
class Autocast {
public:
    /// Keeping the casts of weights pays when they are used many times and do not change, as in sampling.
    enum class Casts : uint8_t { Discard, Keep };

    Autocast(at::DeviceType device, at::ScalarType precision, Casts casts = Casts::Discard);
    Autocast(const Autocast&) = delete;
    Autocast& operator=(const Autocast&) = delete;
    ~Autocast();

    static at::ScalarType current(at::DeviceType device);

private:
    at::DeviceType device_;
    at::ScalarType precisionBefore_;
    bool keptBefore_;
};

}  // namespace reelsmith
