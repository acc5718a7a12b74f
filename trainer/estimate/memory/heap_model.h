#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace reelsmith {

/// Models how much memory glibc's allocator holds for a sequence of requests. A request takes the smallest
/// hole that fits. If none does, a small one makes the heap grow and a large one gets a mapping of its own.
class HeapModel {
public:
    /// The heap shrinks once more than `trimThreshold` is free at its end.
    HeapModel(int64_t mmapThreshold, int64_t trimThreshold)
        : mmapThreshold_(mmapThreshold), trimThreshold_(trimThreshold) {}

    struct Block {
        int64_t start = -1;  ///< -1 for a mapping
        int64_t bytes = 0;
    };
    Block allocate(int64_t bytes);
    void free(const Block& block);
    /// Gives up whatever is free at the end.
    void trim();

    int64_t reservedBytes() const { return end_ + mapped_; }

private:
    void addHole(int64_t start, int64_t bytes);
    /// Returns the start of the hole that ended at `end`, or `end` if there is none.
    int64_t removeHoleBefore(int64_t end);
    /// Returns its size, or 0 if there is none.
    int64_t removeHoleAt(int64_t start);

    int64_t mmapThreshold_;
    int64_t trimThreshold_;
    int64_t end_ = 0;
    int64_t mapped_ = 0;
    std::map<int64_t, int64_t> holes_;              // their sizes, by start
    std::set<std::pair<int64_t, int64_t>> bySize_;  // the same, as size and start
};

}  // namespace reelsmith
