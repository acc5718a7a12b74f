#pragma once

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

/// What a packet's bytes show that its decoder would misjudge. Private to the media layer.
enum class PacketState : uint8_t {
    Plausible,
    NoPicture,  ///< only parameters or messages, which the H.264 decoder calls an error
    Zeroed,     ///< has zeros in place of data, which would decode without an error
};

PacketState checkPacket(const AVCodecParameters& codec, const AVPacket& packet);

/// The size of the length before each NAL unit of H.264 or HEVC, or 0 if they have start codes.
size_t nalLengthBytes(const AVCodecParameters& codec);

/// The least that a disk loses. The arithmetic coders of video write runs of zeros, but far shorter ones.
inline constexpr size_t sectorBytes = 512;

/// Whether there are `count` zeros in a row, with other bytes after them.
bool hasHole(std::string_view bytes, size_t count);

/// Whether the bytes of an HEVC slice hold a run of zeros, which emulation prevention rules out.
bool hasZeroRun(std::string_view slice);

}  // namespace reelsmith
