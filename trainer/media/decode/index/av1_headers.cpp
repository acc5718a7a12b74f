#include "trainer/media/decode/index/bitstream.h"
#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

/// What a sequence header says of the fields that come before frame_size_override_flag in a frame header.
struct Av1Sequence {
    bool choosesScreenTools = false;  ///< each frame does
    bool hasScreenTools = false;
    bool choosesIntegerVectors = false;
};

/// Follows sequence_header_obu() of the specification. Empty for a still, a decoder model, layers and frame
/// ids, none of which a video file usually has.
std::optional<Av1Sequence> readAv1Sequence(BitReader header) {
    header.skip(4);
    if (header.flag()) return std::nullopt;
    if (header.flag()) {  // timing_info
        header.skip(64);
        if (header.flag()) {  // a number of variable length
            size_t zeros = 0;
            while (zeros < 32 && !header.flag()) ++zeros;
            header.skip(zeros);
        }
        if (header.flag()) return std::nullopt;
    }
    const bool hasDisplayDelay = header.flag();
    if (header.bits(5 + 12) != 0) return std::nullopt;  // one operating point, with all layers
    header.skip(header.bits(5) > 7 ? 1 : 0);
    header.skip(hasDisplayDelay && header.flag() ? 4 : 0);
    const uint64_t widthBits = header.bits(4) + 1;
    header.skip(widthBits + header.bits(4) + 1);
    if (header.flag()) return std::nullopt;
    header.skip(7);
    header.skip(header.flag() ? 2 : 0);  // enable_order_hint
    Av1Sequence sequence{.choosesScreenTools = header.flag()};
    sequence.hasScreenTools = sequence.choosesScreenTools || header.flag();
    sequence.choosesIntegerVectors = sequence.hasScreenTools && header.flag();
    return sequence;
}

/// Follows uncompressed_header(). Empty if the frame has a size of its own, or is a hidden keyframe.
std::optional<CodedPicture> readAv1Frame(BitReader header, const Av1Sequence& sequence) {
    enum : uint8_t { Key = 0, Switch = 3 };
    if (header.flag()) return CodedPicture();  // show_existing_frame
    const uint64_t type = header.bits(2);
    const bool isShown = header.flag();
    if (type == Switch || (type == Key && !isShown)) return std::nullopt;
    header.skip((isShown ? 0 : 1) + (type == Key ? 0 : 1) + 1);
    const bool hasScreenTools = sequence.choosesScreenTools ? header.flag() : sequence.hasScreenTools;
    header.skip(hasScreenTools && sequence.choosesIntegerVectors ? 1 : 0);
    if (header.flag()) return std::nullopt;
    return CodedPicture{.isShown = isShown, .isKeyframe = type == Key};
}

struct Obu {
    uint64_t type = 0;
    std::string_view payload;
};

/// Removes the first from `bytes`. Empty if it does not fit.
std::optional<Obu> takeObu(std::string_view& bytes) {
    const uint64_t header = bigEndian(bytes, 0, 1);
    size_t at = (header & 4U) != 0 ? 2 : 1;
    uint64_t size = 0;
    bool continues = (header & 2U) != 0;
    if (!continues) size = bytes.size() - std::min(at, bytes.size());
    for (unsigned shift = 0; continues && shift < 56; shift += 7) {
        const uint64_t byte = bigEndian(bytes, at++, 1);
        size |= (byte & 127U) << shift;
        continues = byte > 127;
    }
    if (at + size > bytes.size()) return std::nullopt;
    const Obu obu{header >> 3U, bytes.substr(at, size)};
    bytes.remove_prefix(at + size);
    return obu;
}

class Av1Headers : public PictureHeaders {
public:
    std::optional<CodedPicture> read(std::string_view packet) override {
        enum : uint8_t { SequenceHeader = 1, FrameHeader = 3, Frame = 6 };
        std::optional<CodedPicture> picture;
        bool hasSequenceHeader = false;
        while (!packet.empty()) {
            const auto obu = takeObu(packet);
            if (!obu) return std::nullopt;
            if (obu->type == SequenceHeader) {
                if (!sequenceHeader_.accepts(obu->payload)) return std::nullopt;
                sequence_ = readAv1Sequence(BitReader(obu->payload));
                hasSequenceHeader = true;
            } else if (obu->type == FrameHeader || obu->type == Frame) {
                if (!sequence_ || (picture && picture->isShown)) return std::nullopt;
                picture = readAv1Frame(BitReader(obu->payload), *sequence_);
                if (!picture || (picture->isKeyframe && !hasSequenceHeader)) return std::nullopt;
            }
        }
        return picture && picture->isShown ? picture : std::nullopt;
    }

private:
    ConstantHeader sequenceHeader_;
    std::optional<Av1Sequence> sequence_;
};

}  // namespace

std::unique_ptr<PictureHeaders> av1Headers() {
    return std::make_unique<Av1Headers>();
}

}  // namespace reelsmith
