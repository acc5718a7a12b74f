#include "trainer/estimate/memory/memory_tracker.h"

namespace reelsmith {

MemoryTracker::Allocation MemoryTracker::allocate(int64_t bytes, MemoryCategory category) {
    const HeapModel::Block block =
        std::visit([&](auto& allocator) { return allocator.allocate(bytes); }, allocator_);
    live_.at(static_cast<size_t>(category)) += bytes;
    liveBytes_ += bytes;
    const int64_t reserved =
        std::visit([](const auto& allocator) { return allocator.reservedBytes(); }, allocator_);
    // A GPU's allocator keeps what an earlier activity has freed, so its peak is where most is in use.
    const bool isPeak = std::holds_alternative<HeapModel>(allocator_)
                            ? std::pair(reserved, liveBytes_) > std::pair(maxReserved_, liveAtPeak_)
                            : liveBytes_ > liveAtPeak_;
    if (isPeak) {
        liveAtPeak_ = liveBytes_;
        atPeak_ = live_;
        activityAtPeak_ = activity_;
    }
    maxReserved_ = std::max(maxReserved_, reserved);
    return {block, bytes, category};
}

void MemoryTracker::free(const Allocation& allocation) {
    std::visit([&](auto& allocator) { allocator.free(allocation.block); }, allocator_);
    live_.at(static_cast<size_t>(allocation.category)) -= allocation.bytes;
    liveBytes_ -= allocation.bytes;
}

void MemoryTracker::free(const std::vector<Allocation>& allocations) {
    for (const Allocation& allocation : allocations) free(allocation);
}

void MemoryTracker::trimHeap() {
    if (auto* heap = std::get_if<HeapModel>(&allocator_)) heap->trim();
}

RankPeak MemoryTracker::peak() const {
    RankPeak peak{.during = activityAtPeak_};
    for (size_t category = 0; category < atPeak_.size(); ++category)
        peak.bytes[static_cast<MemoryCategory>(category)] = atPeak_[category];
    peak.bytes[MemoryCategory::Slack] = maxReserved_ - liveAtPeak_;
    return peak;
}

}  // namespace reelsmith
