#pragma once

#include "trainer/media/decode/damage/file_end.h"
#include "trainer/media/decode/damage/transport_check.h"

namespace reelsmith {

/// Follows a stream's packets from the start, and finds where the container shows that some are damaged or
/// missing. Packets are numbered from 0 in decoding order. Private to the media layer.
class ContainerCheck {
public:
    ContainerCheck(const LocalFile& file, AVFormatContext& format, AVStream& stream);

    /// The demuxer has met its first error at this byte, and goes on from the next place that it can read.
    void addError(int64_t offset) { errorOffset_ = offset; }
    void addPacket(const AVPacket& packet);
    /// `code` is av_read_frame's.
    void addEnd(int code);

    /// The first that the latest call has found damaged or missing.
    std::optional<int64_t> damagedPacket() const { return damaged_; }
    bool mayEndWithinPacket() const { return transport_ && transport_->endsUnstuffed(); }

private:
    void markDamaged(int64_t packet);
    bool skipsTime(const AVPacket& packet) const;
    void checkContinuity(const AVPacket& packet);
    bool skipsIndexedPacket(int64_t offset);

    const LocalFile* file_;
    const AVFormatContext* format_;
    AVStream* stream_;
    StreamProgress read_;
    int64_t lastOffset_ = -1;
    int64_t dtsStep_ = 0;
    int indexEntry_ = 0;  // the first that is not yet passed
    std::optional<int64_t> errorOffset_;
    std::optional<TransportCheck> transport_;
    std::optional<int64_t> damaged_;
};

}  // namespace reelsmith
