#pragma once

#include <deque>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// What one block keeps of some frames. Its size does not depend on how many they are.
struct SanaBlockState {
    Tensor kvSum;      ///< [B,heads,D,D]: the sum of each rotated key times its value
    Tensor keySum;     ///< [B,heads,D,1]
    Tensor lastFrame;  ///< [B,1,h,w,width]: the input of the temporal convolution
};

/// The state of a video's chunks so far. Its tensors are replaced and never changed in place, so a
/// checkpointed block is recomputed from what it saw.
class SanaKvCache {
public:
    /// Attention reaches back over at most `maxChunks`, unless that is 0.
    explicit SanaKvCache(int64_t maxChunks = 0) : maxChunks_(maxChunks) {}

    int64_t frames() const { return frames_; }
    int64_t bytes() const;
    /// Its tensors are undefined before the first chunk.
    SanaBlockState ofBlock(size_t index) const { return total_.empty() ? SanaBlockState() : total_[index]; }

    /// `states` has one for each block.
    void append(int64_t frames, std::vector<SanaBlockState> states);

private:
    int64_t maxChunks_;
    int64_t frames_ = 0;
    std::vector<SanaBlockState> total_;
    std::deque<std::vector<SanaBlockState>> recent_;  // by chunk; only with a limit
};

}  // namespace reelsmith
