#include "trainer/media/decode/container/boxes.h"

#include <limits>
#include <utility>

#include "trainer/media/decode/container/byte_order.h"

namespace reelsmith {
namespace {

/// Where the fragments that a `sidx` box lists end.
int64_t endOfSegments(const LocalFile& file, const Mp4Box& sidx) {
    const std::string bytes = file.bytes(sidx.payload, std::min<int64_t>(sidx.end - sidx.payload, 1 << 20));
    const size_t wordBytes = bigEndian(bytes, 0, 1) == 0 ? 4 : 8;
    uint64_t end = sidx.end + bigEndian(bytes, 12 + wordBytes, wordBytes);
    const size_t table = 16 + 2 * wordBytes;
    for (size_t i = 0; i < bigEndian(bytes, table - 2, 2); ++i)
        end += bigEndian(bytes, table + 12 * i, 4) & 0x7FFFFFFFU;
    return static_cast<int64_t>(end);
}

}  // namespace

std::optional<Mp4Box> readBox(const LocalFile& file, int64_t offset, int64_t end) {
    if (offset > end - 8) return std::nullopt;
    const std::string header = file.bytes(offset, 16);
    if (header.size() < 8) return std::nullopt;
    uint64_t size = bigEndian(header, 0, 4);
    const int headerBytes = size == 1 ? 16 : 8;
    if (size == 1) size = bigEndian(header, 8, 8);
    if (size == 0) size = end - offset;
    if (std::cmp_less(size, headerBytes) || size > std::numeric_limits<int64_t>::max() / 2)
        return std::nullopt;
    return Mp4Box{header.substr(4, 4), offset, offset + headerBytes, offset + static_cast<int64_t>(size)};
}

std::optional<Mp4Box> findBox(const LocalFile& file, const Mp4Box& parent, std::string_view type, int index) {
    const int64_t end = std::min(parent.end, file.size());
    for (auto box = readBox(file, parent.payload, end); box; box = readBox(file, box->end, end)) {
        if (box->type == type && index-- == 0) return box;
    }
    return std::nullopt;
}

bool endsBeforeItsBoxes(const LocalFile& file) {
    Mp4Box last;
    bool isFragmented = false;
    for (auto box = readBox(file, 0, file.size()); box; box = readBox(file, box->end, file.size())) {
        last = *box;
        isFragmented = isFragmented || last.type == "moof";
        if (last.type == "sidx" && endOfSegments(file, last) > file.size()) return true;
    }
    // Cameras append data that is no box, so only boxes with frames count.
    if (last.type == "moof" || (last.type == "mdat" && last.end > file.size())) return true;
    return isFragmented && (last.end != file.size() || last.type == std::string(4, '\0'));
}

}  // namespace reelsmith
