#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace reelsmith {

/// Works out how much memory glibc's allocator holds for a sequence of requests. A request takes the smallest
/// hole that fits. If none does, a small one makes the heap grow and a large one gets a mapping of its own.
class HeapModel {
public:
    /// The heap shrinks once more than `mostSpare` is free at its end.
    HeapModel(int64_t smallestMapping, int64_t mostSpare)
        : smallestMapping_(smallestMapping), mostSpare_(mostSpare) {}

    struct Place {
        int64_t start = -1;  ///< -1 for a mapping
        int64_t bytes = 0;
    };
    Place take(int64_t bytes);
    void give(const Place& place);
    /// Gives up whatever is free at the end.
    void trim();

    int64_t heldBytes() const { return end_ + mapped_; }

private:
    void addHole(int64_t start, int64_t bytes);
    /// Returns the start of the hole that ended at `end`, or `end` if there is none.
    int64_t removeHoleBefore(int64_t end);
    /// Returns its size, or 0 if there is none.
    int64_t removeHoleAt(int64_t start);

    int64_t smallestMapping_;
    int64_t mostSpare_;
    int64_t end_ = 0;
    int64_t mapped_ = 0;
    std::map<int64_t, int64_t> holes_;              // their sizes, by start
    std::set<std::pair<int64_t, int64_t>> bySize_;  // the same, as size and start
};

}  // namespace reelsmith
