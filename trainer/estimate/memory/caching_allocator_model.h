#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/estimate/memory/heap_model.h"

namespace reelsmith {

/// Models how much of a GPU's memory LibTorch's caching allocator reserves for a sequence of requests on
/// one stream, with expandable segments. Small and large requests have a segment each, in which they take the
/// smallest hole that fits. A segment's pages are mapped as they are first used, and stay so until the GPU is
/// full: those that hold nothing are then unmapped.
class CachingAllocatorModel {
public:
    /// `capacity` is the GPU's memory that tensors can have; 0 if that is unknown.
    explicit CachingAllocatorModel(int64_t capacity) : capacity_(capacity) {}

    HeapModel::Block allocate(int64_t bytes);
    void free(const HeapModel::Block& block);

    /// More than the capacity if the requests do not fit.
    int64_t reservedBytes() const { return small_.mappedBytes() + large_.mappedBytes(); }

private:
    class Segment {
    public:
        explicit Segment(int64_t pageBytes) : pageBytes_(pageBytes) {}

        HeapModel::Block allocate(int64_t bytes);
        void free(const HeapModel::Block& block);
        void unmapUnused();
        int64_t mappedBytes() const { return mappedPages_ * pageBytes_; }

    private:
        struct Page {
            int tensors = 0;
            bool isMapped = false;
        };
        std::span<Page> pagesOf(const HeapModel::Block& block);

        int64_t pageBytes_;
        HeapModel addresses_{INT64_MAX, INT64_MAX};
        std::vector<Page> pages_;
        int64_t mappedPages_ = 0;
    };

    Segment& segmentFor(int64_t bytes) { return bytes <= mebibyte ? small_ : large_; }

    static constexpr int64_t mebibyte = int64_t{1} << 20U;

    int64_t capacity_;
    Segment small_{2 * mebibyte};
    Segment large_{20 * mebibyte};
};

}  // namespace reelsmith
