#include "trainer/media/decode/damage/container_check.h"

namespace reelsmith {

ContainerCheck::ContainerCheck(const LocalFile& file, AVFormatContext& format, AVStream& stream)
    : file_(&file), format_(&format), stream_(&stream) {
    if (ffmpeg::formatMatches(*format.iformat, "mpegts")) transport_.emplace(file, format, stream);
}

void ContainerCheck::markDamaged(int64_t packet) {
    packet = std::max<int64_t>(packet, 0);
    damaged_ = std::min(damaged_.value_or(packet), packet);
}

void ContainerCheck::addPacket(const AVPacket& packet) {
    damaged_.reset();
    if (transport_) {
        checkContinuity(packet);
    } else if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0) {
        markDamaged(read_.packets);
    }
    // Damage that hides a packet's header has most likely begun in the packet before.
    // MXF has a constant rate, and its demuxer passes over what it cannot read without a word.
    if ((errorOffset_ && packet.pos >= *errorOffset_) || skipsIndexedPacket(packet.pos) ||
        (skipsTime(packet) && ffmpeg::formatMatches(*format_->iformat, "mxf")))
        markDamaged(read_.packets - 1);
    if (packet.dts != AV_NOPTS_VALUE && read_.dts != AV_NOPTS_VALUE)
        dtsStep_ = av_sat_sub64(packet.dts, read_.dts);
    lastOffset_ = packet.pos;
    read_ = {read_.packets + 1, packet.pos + packet.size, packet.dts};
}

bool ContainerCheck::skipsTime(const AVPacket& packet) const {
    return dtsStep_ > 0 && read_.dts != AV_NOPTS_VALUE && av_sat_sub64(packet.dts, read_.dts) / 2 >= dtsStep_;
}

// Where segments are joined, a keyframe follows and no time is missing.
void ContainerCheck::checkContinuity(const AVPacket& packet) {
    const auto [jumpsBefore, isBroken] = transport_->check(packet.pos);
    if (jumpsBefore && (skipsTime(packet) || (packet.flags & AV_PKT_FLAG_KEY) == 0))
        markDamaged(read_.packets - 1);
    if (isBroken) markDamaged(read_.packets);
}

// The AVI demuxer passes over what it cannot read without a word, and numbers the packets as they come.
// An index that does not fit the packets proves nothing.
bool ContainerCheck::skipsIndexedPacket(int64_t offset) {
    if (!ffmpeg::formatMatches(*format_->iformat, "avi") || offset < 0) return false;
    constexpr int chunkHeaderBytes = 8;
    bool skips = false;
    for (; indexEntry_ < avformat_index_get_entries_count(stream_); ++indexEntry_) {
        const AVIndexEntry& entry = *avformat_index_get_entry(stream_, indexEntry_);
        if (entry.pos + chunkHeaderBytes >= offset) return skips && entry.pos + chunkHeaderBytes == offset;
        skips = skips || (entry.size > 0 && entry.pos > lastOffset_);
    }
    return false;
}

void ContainerCheck::addEnd(int code) {
    damaged_.reset();
    const bool isMidway = errorOffset_ && *errorOffset_ < file_->size();
    if (code == AVERROR_EOF && !errorOffset_ && !isCutShort(*file_, *format_->iformat, *stream_, read_))
        return;
    // An unfinished download may have zeros in place of the rest, which begin within a packet.
    const bool endsInZeros =
        file_->bytes(std::max<int64_t>(0, read_.endOffset - 1), 9) == std::string(9, '\0');
    markDamaged(isMidway || endsInZeros ? read_.packets - 1 : read_.packets);
}

}  // namespace reelsmith
