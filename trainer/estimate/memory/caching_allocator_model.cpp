#include "trainer/estimate/memory/caching_allocator_model.h"

namespace reelsmith {

HeapModel::Place CachingAllocatorModel::take(int64_t bytes) {
    constexpr int64_t grain = 512;
    if (bytes == 0) return {};
    const HeapModel::Place place = segmentFor(bytes).take((bytes + grain - 1) / grain * grain);
    if (capacity_ > 0 && heldBytes() > capacity_) {
        small_.unmapUnused();
        large_.unmapUnused();
    }
    return place;
}

void CachingAllocatorModel::give(const HeapModel::Place& place) {
    if (place.bytes > 0) segmentFor(place.bytes).give(place);
}

std::span<CachingAllocatorModel::Segment::Page> CachingAllocatorModel::Segment::pagesOf(
    const HeapModel::Place& place) {
    const int64_t first = place.start / pageBytes_;
    const int64_t end = (place.start + place.bytes - 1) / pageBytes_ + 1;
    if (std::ssize(pages_) < end) pages_.resize(end);
    return std::span(pages_).subspan(first, end - first);
}

HeapModel::Place CachingAllocatorModel::Segment::take(int64_t bytes) {
    const HeapModel::Place place = addresses_.take(bytes);
    for (Page& page : pagesOf(place)) {
        ++page.tensors;
        if (!std::exchange(page.isMapped, true)) ++mappedPages_;
    }
    return place;
}

void CachingAllocatorModel::Segment::give(const HeapModel::Place& place) {
    for (Page& page : pagesOf(place)) --page.tensors;
    addresses_.give(place);
}

void CachingAllocatorModel::Segment::unmapUnused() {
    for (Page& page : pages_) {
        if (page.tensors == 0 && std::exchange(page.isMapped, false)) --mappedPages_;
    }
}

}  // namespace reelsmith
