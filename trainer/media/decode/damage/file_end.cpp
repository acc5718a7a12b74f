#include "trainer/media/decode/damage/file_end.h"

#include "trainer/media/decode/container/boxes.h"
#include "trainer/media/decode/container/byte_order.h"

namespace reelsmith {
namespace {

std::string tailOf(const LocalFile& file, int64_t count) {
    return file.bytes(std::max<int64_t>(0, file.size() - count), count);
}

/// A large AVI is several RIFF chunks. One written to a pipe has no sizes.
bool endsBeforeItsRiffChunks(const LocalFile& file) {
    int64_t offset = 0;
    for (std::string header; (header = file.bytes(offset, 8)).starts_with("RIFF");) {
        const auto size = static_cast<int64_t>(littleEndian(header, 4, 4));
        if (size == int64_t{0xFFFFFFFF}) return false;
        if (offset + 8 + size > file.size()) return true;
        offset += 8 + size + size % 2;
    }
    return false;
}

/// The header object is followed by the data object, and each has its size after its GUID.
bool endsBeforeItsAsfData(const LocalFile& file) {
    const auto size = static_cast<uint64_t>(file.size());
    const uint64_t header = std::min(size, littleEndian(file.bytes(16, 8), 0, 8));
    return littleEndian(file.bytes(static_cast<int64_t>(header) + 16, 8), 0, 8) > size - header;
}

/// Each FLV tag is followed by its size.
bool endsWithFlvTag(const LocalFile& file) {
    constexpr int tagHeaderBytes = 11;
    const auto size = static_cast<int64_t>(bigEndian(tailOf(file, 4), 0, 4));
    if (size < tagHeaderBytes || size + 4 > file.size()) return false;
    return bigEndian(file.bytes(file.size() - 4 - size, 4), 1, 3) ==
           static_cast<uint64_t>(size - tagHeaderBytes);
}

bool endsWithLastOggPage(const LocalFile& file) {
    const std::string tail = tailOf(file, 1 << 16);
    const size_t page = tail.rfind("OggS");
    if (page == std::string::npos || (bigEndian(tail, page + 5, 1) & 4U) == 0) return false;
    const size_t table = page + 27;  // of the sizes of the page's segments
    const size_t segments = bigEndian(tail, table - 1, 1);
    size_t end = table + segments;
    for (size_t i = 0; i < segments; ++i) end += bigEndian(tail, table + i, 1);
    return end <= tail.size();
}

bool hasGifTrailer(const LocalFile& file, int64_t endOfFrames) {
    constexpr std::string_view trailer{"\0;", 2};
    return tailOf(file, 2) == trailer ||
           file.bytes(std::max<int64_t>(0, endOfFrames - 2), 3).find(trailer) != std::string::npos;
}

}  // namespace

bool isCutShort(const LocalFile& file, const AVInputFormat& format, AVStream& stream,
                const StreamProgress& read) {
    const auto is = [&](const char* name) { return ffmpeg::formatMatches(format, name); };
    if (is("mov")) {
        const AVIndexEntry* last =
            avformat_index_get_entry(&stream, avformat_index_get_entries_count(&stream) - 1);
        return (last != nullptr && last->pos + last->size > file.size()) || endsBeforeItsBoxes(file);
    }
    if (is("avi")) {
        const bool isZeroed = tailOf(file, 16) == std::string(16, '\0') && read.dts < stream.nb_frames - 1;
        return isZeroed || endsBeforeItsRiffChunks(file);
    }
    if (is("asf")) return endsBeforeItsAsfData(file);
    if (is("flv")) return !endsWithFlvTag(file);
    if (is("gif")) return !hasGifTrailer(file, read.endOffset);
    if (is("mxf"))
        return read.packets < stream.duration &&
               av_cmp_q(av_inv_q(stream.time_base), stream.r_frame_rate) == 0;
    if (is("ogg")) return !endsWithLastOggPage(file);
    if (is("yuv4mpegpipe")) return read.endOffset < file.size();
    return false;
}

}  // namespace reelsmith
