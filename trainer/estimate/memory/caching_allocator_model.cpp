#include "trainer/estimate/memory/caching_allocator_model.h"

namespace reelsmith {

HeapModel::Block CachingAllocatorModel::allocate(int64_t bytes) {
    constexpr int64_t alignment = 512;
    if (bytes == 0) return {};
    const HeapModel::Block block =
        segmentFor(bytes).allocate((bytes + alignment - 1) / alignment * alignment);
    if (capacity_ > 0 && reservedBytes() > capacity_) {
        small_.unmapUnused();
        large_.unmapUnused();
    }
    return block;
}

void CachingAllocatorModel::free(const HeapModel::Block& block) {
    if (block.bytes > 0) segmentFor(block.bytes).free(block);
}

std::span<CachingAllocatorModel::Segment::Page> CachingAllocatorModel::Segment::pagesOf(
    const HeapModel::Block& block) {
    const int64_t first = block.start / pageBytes_;
    const int64_t end = (block.start + block.bytes - 1) / pageBytes_ + 1;
    if (std::ssize(pages_) < end) pages_.resize(end);
    return std::span(pages_).subspan(first, end - first);
}

HeapModel::Block CachingAllocatorModel::Segment::allocate(int64_t bytes) {
    const HeapModel::Block block = addresses_.allocate(bytes);
    for (Page& page : pagesOf(block)) {
        ++page.tensors;
        if (!std::exchange(page.isMapped, true)) ++mappedPages_;
    }
    return block;
}

void CachingAllocatorModel::Segment::free(const HeapModel::Block& block) {
    for (Page& page : pagesOf(block)) --page.tensors;
    addresses_.free(block);
}

void CachingAllocatorModel::Segment::unmapUnused() {
    for (Page& page : pages_) {
        if (page.tensors == 0 && std::exchange(page.isMapped, false)) --mappedPages_;
    }
}

}  // namespace reelsmith
