#include "trainer/estimate/memory/heap_model.h"

namespace reelsmith {

HeapModel::Block HeapModel::allocate(int64_t bytes) {
    if (bytes == 0) return {};
    auto hole = bySize_.lower_bound({bytes, 0});
    if (hole != bySize_.end() && hole->first + hole->second == end_ && std::next(hole) != bySize_.end())
        ++hole;  // the end is the last resort
    if (hole != bySize_.end()) {
        const int64_t start = hole->second;
        addHole(start + bytes, removeHoleAt(start) - bytes);
        return {start, bytes};
    }
    if (bytes >= mmapThreshold_) {
        mapped_ += bytes;
        return {.bytes = bytes};
    }
    const int64_t start = removeHoleBefore(end_);
    end_ = start + bytes;
    return {start, bytes};
}

void HeapModel::free(const Block& block) {
    if (block.start < 0) {
        mapped_ -= block.bytes;
        return;
    }
    const int64_t end = block.start + block.bytes + removeHoleAt(block.start + block.bytes);
    const int64_t start = removeHoleBefore(block.start);
    addHole(start, end - start);
    if (end == end_ && end - start > trimThreshold_) trim();
}

void HeapModel::trim() {
    end_ = removeHoleBefore(end_);
}

void HeapModel::addHole(int64_t start, int64_t bytes) {
    if (bytes == 0) return;
    holes_[start] = bytes;
    bySize_.emplace(bytes, start);
}

int64_t HeapModel::removeHoleBefore(int64_t end) {
    const auto after = holes_.lower_bound(end);
    if (after == holes_.begin()) return end;
    const auto [start, bytes] = *std::prev(after);
    return start + bytes == end ? end - removeHoleAt(start) : end;
}

int64_t HeapModel::removeHoleAt(int64_t start) {
    const auto hole = holes_.extract(start);
    if (!hole) return 0;
    bySize_.erase({hole.mapped(), start});
    return hole.mapped();
}

}  // namespace reelsmith
