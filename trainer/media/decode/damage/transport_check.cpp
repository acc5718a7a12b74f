#include "trainer/media/decode/damage/transport_check.h"

extern "C" {
#include <libavutil/opt.h>
}

#include <utility>

#include "trainer/media/decode/container/byte_order.h"

namespace reelsmith {
namespace {

constexpr int64_t transportPacketBytes = 188;

}  // namespace

TransportCheck::TransportCheck(const LocalFile& file, AVFormatContext& format, const AVStream& stream)
    : file_(&file), pid_(stream.id), decoderNoticesCut_(stream.codecpar->codec_id != AV_CODEC_ID_HEVC) {
    av_opt_get_int(&format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packetBytes_);
    packetBytes_ = std::max(packetBytes_, transportPacketBytes);
}

std::string_view TransportCheck::packetAtCursor() {
    if (cursor_ < bufferStart_ || cursor_ + transportPacketBytes > bufferStart_ + std::ssize(buffer_)) {
        buffer_ = file_->bytes(cursor_, 1 << 16);
        bufferStart_ = cursor_;
    }
    return std::string_view(buffer_).substr(cursor_ - bufferStart_, transportPacketBytes);
}

TransportCheck::Finding TransportCheck::check(int64_t position) {
    const int64_t start = position + packetBytes_ - transportPacketBytes;
    if (position < 0 && cursor_ < 0) return {};
    if (cursor_ < 0) cursor_ = start;
    Finding finding;
    bool isStuffed = true;
    for (; cursor_ < file_->size(); cursor_ += packetBytes_) {
        const std::string_view bytes = packetAtCursor();
        if (std::ssize(bytes) < transportPacketBytes || bytes.front() != '\x47') {
            cursor_ = counter_ = -1;
            return {.isBroken = true};
        }
        const uint64_t bits = bigEndian(bytes, 1, 3);
        const bool hasPayload = (bits & 0x10U) != 0;
        if (std::cmp_not_equal(bits >> 8U & 0x1FFFU, pid_) || !hasPayload) continue;
        const bool startsPes = (bits & 0x400000U) != 0;
        if (startsPes && cursor_ > start) return finding;

        isStuffed = (bits & 0x20U) != 0;
        const bool announcesJump = isStuffed && bytes[4] != 0 && (bigEndian(bytes, 5, 1) & 0x80U) != 0;
        const int counter = static_cast<int>(bits & 0xFU);
        if (counter_ >= 0 && counter != counter_ && counter != (counter_ + 1) % 16 && !announcesJump)
            (startsPes ? finding.jumpsBefore : finding.isBroken) = true;
        const bool hasError = (bits & 0x800000U) != 0;
        finding.isBroken = finding.isBroken || hasError;
        counter_ = counter;
    }
    // No frame's length is given. The last packet of a whole one is stuffed, unless the frame happens to fill
    // it.
    endsUnstuffed_ = endsUnstuffed_ || !isStuffed;
    finding.isBroken = finding.isBroken || (!isStuffed && !decoderNoticesCut_);
    return finding;
}

}  // namespace reelsmith
