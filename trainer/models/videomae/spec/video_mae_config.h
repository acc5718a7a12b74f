#pragma once

#include <cstdint>
#include <string_view>

namespace reelsmith {

struct VideoMaeConfig {
    struct Stack {
        int64_t width = 0;
        int64_t depth = 0;
        int64_t heads = 0;
        int64_t mlpWidth = 4 * width;
    };

    Stack encoder;
    Stack decoder;
    int64_t patch = 16;
    int64_t tubelet = 2;  ///< frames in a patch
    double eps = 1e-6;
    double lastEps = 1e-6;  ///< of the decoder's final norm
    bool encoderNorm = true;

    /// "small", "base", "large", "huge" or "giant", as V-SWIFT builds them.
    static VideoMaeConfig named(std::string_view size);

    /// For each colour channel.
    int64_t patchPixels() const { return tubelet * patch * patch; }
};

}  // namespace reelsmith
