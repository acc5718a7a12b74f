#include "trainer/models/sana/kv_cache.h"

#include <algorithm>

namespace reelsmith {
namespace {

std::vector<SanaBlockState> accumulateStates(const std::vector<SanaBlockState>& earlier,
                                             std::vector<SanaBlockState> later) {
    for (size_t i = 0; i < earlier.size(); ++i) {
        later[i].kvSum = later[i].kvSum + earlier[i].kvSum;
        later[i].keySum = later[i].keySum + earlier[i].keySum;
    }
    return later;
}

}  // namespace

void SanaKvCache::append(int64_t frames, std::vector<SanaBlockState> states) {
    frames_ += frames;
    if (maxChunks_ == 0) {
        total_ = accumulateStates(total_, std::move(states));
        return;
    }
    if (!recent_.empty()) {
        for (SanaBlockState& state : recent_.back()) state.lastFrame.reset();
    }
    recent_.push_back(std::move(states));
    if (std::ssize(recent_) > maxChunks_) recent_.pop_front();
    total_.clear();
    for (const std::vector<SanaBlockState>& chunk : recent_) total_ = accumulateStates(total_, chunk);
}

int64_t SanaKvCache::bytes() const {
    size_t sum = 0;
    const auto count = [&](const std::vector<SanaBlockState>& states) {
        for (const SanaBlockState& state : states) {
            for (const Tensor& tensor : {state.kvSum, state.keySum, state.lastFrame})
                sum += tensor.defined() ? tensor.storage().nbytes() : 0;
        }
    };
    count(total_);
    std::ranges::for_each(recent_, count);
    return static_cast<int64_t>(sum);
}

}  // namespace reelsmith
