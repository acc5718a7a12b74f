#include <algorithm>
#include <utility>

#include "trainer/media/decode/damage/packet_check.h"
#include "trainer/media/decode/index/bitstream.h"
#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

/// What the NAL units of one packet add up to.
struct AccessUnit {
    int pictures = 0;
    bool restartsOrder = false;  ///< an IDR picture
    bool isEntryPoint = false;   ///< if it is an intra picture
    bool endsSequence = false;
    bool isUntrusted = false;
};

std::string withoutEmulationPrevention(std::string_view unit) {
    std::string payload;
    for (size_t i = 0; i < unit.size(); ++i) {
        if (i < 2 || unit[i] != 3 || unit[i - 1] != 0 || unit[i - 2] != 0) payload += unit[i];
    }
    return payload;
}

void addH264Messages(std::string_view unit, AccessUnit& access) {
    constexpr uint64_t recoveryPoint = 6;
    const std::string payload = withoutEmulationPrevention(unit);
    size_t at = 1;
    const auto number = [&] {
        uint64_t sum = 0;
        for (uint64_t byte = 255; byte == 255; sum += byte) byte = bigEndian(payload, at++, 1);
        return sum;
    };
    while (at + 2 < payload.size()) {
        const uint64_t type = number();
        const uint64_t size = number();
        BitReader message(std::string_view(payload).substr(std::min(at, payload.size())));
        at += size;
        if (type != recoveryPoint || !message.flag()) continue;  // recovery_frame_cnt must be 0
        access.isEntryPoint = true;
        if (!message.flag()) access.isUntrusted = true;  // exact_match_flag
    }
}

class NalHeaders : public PictureHeaders {
public:
    explicit NalHeaders(const AVCodecParameters& codec)
        : isHevc_(codec.codec_id == AV_CODEC_ID_HEVC),
          lengthBytes_(nalLengthBytes(codec)),
          extradata_(extradataOf(codec)),
          size_{codec.width, codec.height},
          parser_(av_parser_init(codec.codec_id)) {
        if (!parser_ || !context_ || avcodec_parameters_to_context(context_.get(), &codec) < 0)
            throw std::bad_alloc();
        parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    }

    std::optional<CodedPicture> read(std::string_view packet) override {
        AccessUnit access;
        for (const std::string_view unit :
             lengthBytes_ == 0 ? splitAtStartCodes(packet) : splitAtLengths(packet))
            isHevc_ ? addHevcUnit(unit, access) : addH264Unit(unit, access);
        // After the end of a sequence, the decoder drops leading pictures that it would otherwise show.
        const bool followsEnd = std::exchange(hasEnded_, access.endsSequence);
        if (access.isUntrusted || access.pictures != 1 || (followsEnd && !access.restartsOrder) ||
            !parse(packet))
            return std::nullopt;
        periods_ += access.restartsOrder ? 1 : 0;
        return CodedPicture{.isKeyframe = access.isEntryPoint && parser_->pict_type == AV_PICTURE_TYPE_I,
                            .order = {periods_, parser_->output_picture_number}};
    }

private:
    /// Empty if the lengths do not add up.
    std::vector<std::string_view> splitAtLengths(std::string_view packet) const {
        std::vector<std::string_view> units;
        while (!packet.empty()) {
            const uint64_t length = bigEndian(packet, 0, lengthBytes_);
            if (length == 0 || lengthBytes_ + length > packet.size()) return {};
            units.push_back(packet.substr(lengthBytes_, length));
            packet.remove_prefix(lengthBytes_ + length);
        }
        return units;
    }

    /// A new one may change the size or the pixel aspect, and a seek might pass over it.
    void addParameterSet(std::string_view unit, AccessUnit& access) const {
        if (extradata_.find(withoutPadding(unit)) == std::string_view::npos) access.isUntrusted = true;
    }

    void addH264Unit(std::string_view unit, AccessUnit& access) const {
        enum : uint8_t { Slice = 1, Idr = 5, Sei, Sps, Pps, EndOfSequence = 10 };
        BitReader header(unit);
        header.skip(3);
        const uint64_t type = header.bits(5);
        if (type == Slice || type == Idr) {
            access.pictures += header.flag() ? 1 : 0;  // first_mb_in_slice is 0
            if (type == Idr) access.restartsOrder = access.isEntryPoint = true;
            if (hasZeroRun(unit)) access.isUntrusted = true;
        }
        if (type == Sei) addH264Messages(unit, access);
        if (type == Sps || type == Pps) addParameterSet(unit, access);
        if (type == EndOfSequence) access.endsSequence = true;
    }

    void addHevcUnit(std::string_view unit, AccessUnit& access) const {
        enum : uint8_t {
            BrokenLink = 16,
            Idr = 19,
            CleanAccess = 21,
            Vps = 32,
            Sps,
            Pps,
            EndOfSequence = 36
        };
        BitReader header(unit);
        header.skip(1);
        const uint64_t type = header.bits(6);
        if (header.bits(6) != 0) return;  // another layer, such as alpha or a second eye
        header.skip(3);
        if (type < Vps) {
            access.pictures += header.flag() ? 1 : 0;  // first_slice_segment_in_pic_flag
            access.isEntryPoint = type >= BrokenLink;
            access.restartsOrder = type >= Idr && type < CleanAccess;
            // With either, some pictures are never shown. The flag is no_output_of_prior_pics_flag.
            const bool dropsPictures = access.isEntryPoint && (type < Idr || header.flag());
            if (dropsPictures || hasZeroRun(unit)) access.isUntrusted = true;
        }
        if (type == Sps || type == Pps) addParameterSet(unit, access);
        if (type == EndOfSequence) access.endsSequence = true;
    }

    /// FFmpeg's parser reads the slice header, for which it needs the parameter sets. False for an H.264
    /// field, which is half a frame.
    bool parse(std::string_view packet) {
        uint8_t* output = nullptr;
        int outputBytes = 0;
        av_parser_parse2(parser_.get(), context_.get(), &output, &outputBytes,
                         reinterpret_cast<const uint8_t*>(packet.data()), static_cast<int>(packet.size()),
                         AV_NOPTS_VALUE, AV_NOPTS_VALUE, -1);
        return Size{parser_->width, parser_->height} == size_ &&
               (isHevc_ || parser_->picture_structure == AV_PICTURE_STRUCTURE_FRAME);
    }

    bool isHevc_;
    size_t lengthBytes_;
    std::string_view extradata_;
    Size size_;
    ffmpeg::Owned<AVCodecContext> context_{avcodec_alloc_context3(nullptr)};
    ffmpeg::Owned<AVCodecParserContext> parser_;
    int64_t periods_ = 0;
    bool hasEnded_ = false;
};

}  // namespace

std::unique_ptr<PictureHeaders> nalHeaders(const AVCodecParameters& codec) {
    return std::make_unique<NalHeaders>(codec);
}

}  // namespace reelsmith
