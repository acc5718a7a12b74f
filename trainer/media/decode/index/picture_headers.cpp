#include "trainer/media/decode/index/picture_headers.h"

namespace reelsmith {
namespace {

/// For codecs that have only keyframes, with their size and format at a fixed place.
class IntraHeaders : public PictureHeaders {
public:
    IntraHeaders(size_t offset, size_t count) : offset_(offset), count_(count) {}

    std::optional<CodedPicture> read(std::string_view packet) override {
        if (packet.size() < offset_ + count_ || !format_.accepts(packet.substr(offset_, count_)))
            return std::nullopt;
        return CodedPicture{.isKeyframe = true};
    }

private:
    size_t offset_;
    size_t count_;
    ConstantHeader format_;
};

}  // namespace

std::unique_ptr<PictureHeaders> PictureHeaders::of(const AVCodecParameters& codec) {
    switch (codec.codec_id) {
        case AV_CODEC_ID_H264:
        case AV_CODEC_ID_HEVC: return nalHeaders(codec);
        case AV_CODEC_ID_MPEG2VIDEO:
        case AV_CODEC_ID_MPEG4: return mpegHeaders(codec);
        case AV_CODEC_ID_VP8: return vp8Headers();
        case AV_CODEC_ID_VP9: return vp9Headers();
        case AV_CODEC_ID_AV1: return av1Headers();
        case AV_CODEC_ID_PRORES: return std::make_unique<IntraHeaders>(4, 18);  // "icpf" to the aspect ratio
        case AV_CODEC_ID_DNXHD: return std::make_unique<IntraHeaders>(24, 21);  // the size to the profile
        default: return nullptr;
    }
}

}  // namespace reelsmith
