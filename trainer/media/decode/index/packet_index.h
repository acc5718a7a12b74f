#pragma once

#include "trainer/media/decode/container/demuxer.h"
#include "trainer/media/decode/video_probe.h"

namespace reelsmith {

/// The frames that decoding a stream would give. Private to the media layer.
struct PacketIndex {
    // As in VideoInfo.
    std::vector<int64_t> timestamps;
    std::vector<int> keyframes;

    ffmpeg::Owned<AVPacket> firstPacket;  ///< a keyframe
};

/// Reads all the packets, and decodes none. Empty at the first sign that decoding might give anything else.
std::optional<PacketIndex> indexPackets(Demuxer& demuxer, const ProbeProgress& progress);

}  // namespace reelsmith
