#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/ffmpeg.h"

namespace reelsmith {

// What the end of a file shows, where its demuxer reports a proper end. Private to the media layer.

/// How far a stream has been read.
struct StreamProgress {
    int64_t packets = 0;
    int64_t endOffset = 0;  ///< of the last packet
    int64_t dts = AV_NOPTS_VALUE;
};

/// Whether the container shows that more should follow.
bool isCutShort(const LocalFile& file, const AVInputFormat& format, AVStream& stream,
                const StreamProgress& read);

}  // namespace reelsmith
