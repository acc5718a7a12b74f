#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// Follows the continuity counter of one stream in an MPEG transport stream. FFmpeg's flag for it reaches the
/// wrong frame or none, and is also set where whole segments are joined. Private to the media layer.
class TransportCheck {
public:
    struct Finding {
        bool jumpsBefore = false;  ///< packets are lost before it, or another segment starts
        bool isBroken = false;     ///< some of its own are lost
    };

    TransportCheck(const LocalFile& file, AVFormatContext& format, const AVStream& stream);

    /// Reads on to the end of the PES packet at `position`, which is an AVPacket's.
    Finding check(int64_t position);
    /// Whether the end has been reached, and the last frame fills its last packet, as a cut one does.
    bool endsUnstuffed() const { return endsUnstuffed_; }

private:
    /// Short if the file ends within it.
    std::string_view packetAtCursor();

    const LocalFile* file_;
    int pid_;
    bool decoderNoticesCut_;
    bool endsUnstuffed_ = false;
    int64_t packetBytes_ = 0;  // with Blu-ray's time code, or DVB's error correction
    int64_t cursor_ = -1;      // a sync byte's offset; -1 before the first, and after it is lost
    int counter_ = -1;
    std::string buffer_;
    int64_t bufferStart_ = 0;
};

}  // namespace reelsmith
