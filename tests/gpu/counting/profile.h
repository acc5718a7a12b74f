#pragma once

#include <map>
#include <string>

namespace reelsmith::gpu {

struct Work {
    double launches = 0;
    double bytes = 0;  ///< of the GPU's memory, read and written
    double flops = 0;  ///< of products, convolutions and attention, as they are run
};

/// By operator, such as "aten::mm", or by kernel of ours.
using Profile = std::map<std::string, Work>;

/// What device 0 has been asked to do since the first call. Each operator that launches something itself
/// counts each of its tensors once, and once more if it changes it, so the bytes are what a perfect cache
/// would leave.
Profile profileSoFar();

}  // namespace reelsmith::gpu
