#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/index/bitstream.h"
#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

class MpegHeaders : public PictureHeaders {
public:
    explicit MpegHeaders(const AVCodecParameters& codec)
        : isMpeg4_(codec.codec_id == AV_CODEC_ID_MPEG4), extradata_(extradataOf(codec)) {}

    std::optional<CodedPicture> read(std::string_view packet) override {
        std::vector<Type> pictures;
        for (const std::string_view unit : splitAtStartCodes(packet)) {
            if (!(isMpeg4_ ? addMpeg4Unit(unit, pictures) : addMpeg2Unit(unit, pictures)))
                return std::nullopt;
        }
        // Two are a pair of fields, or DivX's packed B-frames.
        if (pictures.size() != 1 || hasHole(packet, sectorBytes)) return std::nullopt;
        // A B-frame is shown before the latest reference frame.
        if (pictures[0] == Type::B) return CodedPicture{.order = {references_ - 1, ++bFrames_}};
        return CodedPicture{.isKeyframe = pictures[0] == Type::I, .order = {++references_, 0}};
    }

private:
    enum class Type : uint8_t { I, P, B };

    // These return whether the unit can be trusted.

    bool addMpeg2Unit(std::string_view unit, std::vector<Type>& pictures) {
        enum : uint8_t { Picture = 0, Sequence = 0xB3, Extension = 0xB5, Group = 0xB8 };
        BitReader header(unit);
        const uint64_t code = header.bits(8);
        if (code == Sequence) return sequence_.accepts(unit.substr(0, 5));  // size, aspect and rate
        if (code == Group) {
            header.skip(26);
            return !header.flag();  // broken_link
        }
        if (code == Extension) {
            constexpr uint64_t pictureCoding = 8;
            constexpr uint64_t wholeFrame = 3;
            const uint64_t kind = header.bits(4);
            header.skip(18);
            return kind != pictureCoding || header.bits(2) == wholeFrame;
        }
        if (code != Picture) return true;
        header.skip(10);
        const uint64_t type = header.bits(3);
        pictures.push_back(type == 1 ? Type::I : type == 3 ? Type::B : Type::P);
        return type >= 1 && type <= 3;
    }

    bool addMpeg4Unit(std::string_view unit, std::vector<Type>& pictures) const {
        enum : uint8_t { Group = 0xB3, Picture = 0xB6 };
        /// One that is not coded gives no frame, and has only its code and its time.
        constexpr size_t maxUncodedBytes = 5;
        BitReader header(unit);
        const uint64_t code = header.bits(8);
        // The others give the size, or name the encoder whose bugs the decoder must copy.
        if (code != Picture) return code == Group || extradata_.find(unit) != std::string_view::npos;
        const uint64_t type = header.bits(2);
        pictures.push_back(type == 0 ? Type::I : type == 2 ? Type::B : Type::P);
        return unit.size() > maxUncodedBytes;
    }

    bool isMpeg4_;
    std::string_view extradata_;
    ConstantHeader sequence_;
    int64_t references_ = 0;
    int64_t bFrames_ = 0;
};

}  // namespace

std::unique_ptr<PictureHeaders> mpegHeaders(const AVCodecParameters& codec) {
    return std::make_unique<MpegHeaders>(codec);
}

}  // namespace reelsmith
