#pragma once

#include "trainer/base/errors.h"

namespace reelsmith {

/// Damage that decoding has found in an indexed video.
class HiddenDamage : public BadInput {
public:
    HiddenDamage(std::string_view message, int wholeFrames)
        : BadInput("{}", message), wholeFrames_(wholeFrames) {}

    /// At most this many come before it.
    int wholeFrames() const { return wholeFrames_; }

private:
    int wholeFrames_;
};

}  // namespace reelsmith
