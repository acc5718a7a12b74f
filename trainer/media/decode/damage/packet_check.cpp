#include "trainer/media/decode/damage/packet_check.h"

#include <cstring>

#include "trainer/media/decode/container/byte_order.h"

namespace reelsmith {
namespace {

constexpr std::array<char, 16> zeroRun{};
/// A block of a file system. VP8's probabilities do not adapt, so a flat part of a frame can be a sector of
/// zeros.
constexpr size_t vp8HoleBytes = 4096;

bool endsInZeroRun(std::string_view bytes) {
    return bytes.ends_with({zeroRun.data(), zeroRun.size()});
}

/// For NAL units with a length before each, as MP4 and Matroska have them.
PacketState checkNalUnits(const AVCodecParameters& codec, std::string_view bytes) {
    const bool isHevc = codec.codec_id == AV_CODEC_ID_HEVC;
    const size_t lengthBytes = nalLengthBytes(codec);
    if (lengthBytes == 0) return PacketState::Plausible;
    bool hasSlice = false;
    while (!bytes.empty()) {
        const uint64_t length = bigEndian(bytes, 0, lengthBytes);
        if (length == 0 && !hasSlice) return PacketState::Zeroed;
        if (length == 0 || lengthBytes + length > bytes.size()) return PacketState::Plausible;
        const std::string_view unit = bytes.substr(lengthBytes, length);
        const uint64_t header = bigEndian(unit, 0, 1);
        if (isHevc ? header >> 1U < 32 : (header & 31U) <= 5) {
            hasSlice = true;
            // Some H.264 encoders pad their slices, and that decoder notices one that stops early.
            if (isHevc ? hasZeroRun(unit) : hasHole(unit, zeroRun.size())) return PacketState::Zeroed;
        }
        bytes.remove_prefix(lengthBytes + length);
    }
    return hasSlice ? PacketState::Plausible : PacketState::NoPicture;
}

}  // namespace

size_t nalLengthBytes(const AVCodecParameters& codec) {
    const int field = codec.codec_id == AV_CODEC_ID_HEVC ? 21 : 4;  // in hvcC or avcC
    return codec.extradata_size > field && codec.extradata[0] == 1 ? (codec.extradata[field] & 3U) + 1 : 0;
}

bool hasHole(std::string_view bytes, size_t count) {
    const std::string hole(count, '\0');
    return ::memmem(bytes.data(), bytes.find_last_not_of('\0') + 1, hole.data(), count) != nullptr;
}

bool hasZeroRun(std::string_view slice) {
    return ::memmem(slice.data(), slice.size(), zeroRun.data(), zeroRun.size()) != nullptr;
}

PacketState checkPacket(const AVCodecParameters& codec, const AVPacket& packet) {
    const std::string_view bytes(reinterpret_cast<const char*>(packet.data), packet.size);
    bool isZeroed = false;
    switch (codec.codec_id) {
        case AV_CODEC_ID_H264:
        case AV_CODEC_ID_HEVC: return checkNalUnits(codec, bytes);
        case AV_CODEC_ID_AV1:  // each OBU ends with a set bit
            isZeroed = bytes.find_first_not_of('\0') == std::string::npos || endsInZeroRun(bytes) ||
                       hasHole(bytes, sectorBytes);
            break;
        case AV_CODEC_ID_VP8: isZeroed = hasHole(bytes, vp8HoleBytes); break;
        case AV_CODEC_ID_VP9: isZeroed = hasHole(bytes, sectorBytes); break;
        case AV_CODEC_ID_MJPEG:  // padding would follow the end of the image
            isZeroed = endsInZeroRun(bytes) && bytes.rfind("\xFF\xD9") == std::string::npos;
            break;
        default: break;
    }
    return isZeroed ? PacketState::Zeroed : PacketState::Plausible;
}

}  // namespace reelsmith
