#include "trainer/estimate/caching_allocator.h"

namespace reelsmith {

Heap::Place CachingAllocator::take(int64_t bytes) {
    constexpr int64_t grain = 512;
    if (bytes == 0) return {};
    const Heap::Place place = segmentFor(bytes).take((bytes + grain - 1) / grain * grain);
    if (capacity_ > 0 && heldBytes() > capacity_) {
        small_.unmapUnused();
        large_.unmapUnused();
    }
    return place;
}

void CachingAllocator::give(const Heap::Place& place) {
    if (place.bytes > 0) segmentFor(place.bytes).give(place);
}

std::span<CachingAllocator::Segment::Page> CachingAllocator::Segment::pagesOf(const Heap::Place& place) {
    const int64_t first = place.start / pageBytes_;
    const int64_t end = (place.start + place.bytes - 1) / pageBytes_ + 1;
    if (std::ssize(pages_) < end) pages_.resize(end);
    return std::span(pages_).subspan(first, end - first);
}

Heap::Place CachingAllocator::Segment::take(int64_t bytes) {
    const Heap::Place place = addresses_.take(bytes);
    for (Page& page : pagesOf(place)) {
        ++page.tensors;
        if (!std::exchange(page.isMapped, true)) ++mappedPages_;
    }
    return place;
}

void CachingAllocator::Segment::give(const Heap::Place& place) {
    for (Page& page : pagesOf(place)) --page.tensors;
    addresses_.give(place);
}

void CachingAllocator::Segment::unmapUnused() {
    for (Page& page : pages_) {
        if (page.tensors == 0 && std::exchange(page.isMapped, false)) --mappedPages_;
    }
}

}  // namespace reelsmith
