#pragma once

#include <array>
#include <string>
#include <variant>

#include "trainer/estimate/dry_run/allocation_trace.h"
#include "trainer/estimate/memory/caching_allocator_model.h"

namespace reelsmith {

/// The bytes that one rank holds on its device at the peak.
struct RankPeak {
    std::map<MemoryCategory, int64_t> bytes;
    std::string during;
};

/// Follows allocations through a model of the allocator, and remembers what was live at the peak.
class MemoryTracker {
public:
    using Allocator = std::variant<HeapModel, CachingAllocatorModel>;
    struct Allocation {
        HeapModel::Block block;
        int64_t bytes;  ///< as requested
        MemoryCategory category;
    };

    explicit MemoryTracker(Allocator allocator) : allocator_(std::move(allocator)) {}

    /// Names what follows, for RankPeak::during.
    void setActivity(const char* activity) { activity_ = activity; }
    Allocation allocate(int64_t bytes, MemoryCategory category);
    void free(const Allocation& allocation);
    void free(const std::vector<Allocation>& allocations);
    /// As malloc_trim(). Nothing on a GPU.
    void trimHeap();

    int64_t liveBytesAtPeak() const { return liveAtPeak_; }
    RankPeak peak() const;

private:
    using ByCategory = std::array<int64_t, static_cast<size_t>(MemoryCategory::Program) + 1>;

    Allocator allocator_;
    const char* activity_ = "loading";
    ByCategory live_{};
    int64_t liveBytes_ = 0;
    int64_t maxReserved_ = 0;
    ByCategory atPeak_{};
    int64_t liveAtPeak_ = 0;
    const char* activityAtPeak_ = activity_;
};

}  // namespace reelsmith
